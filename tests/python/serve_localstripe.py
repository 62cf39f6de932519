"""Serves localstripe on a free loopback port, and prints its origin.

Its own command listens on every interface, and keeps its records in one file that all runs share.
"""

import socket

from aiohttp import web
from localstripe.resources import Store
from localstripe.server import app


def keep_in_memory(_: Store) -> None:
    """Stands in for writing the store to disk."""


def main() -> None:
    Store.dump_to_disk = keep_in_memory
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, print=None)


if __name__ == "__main__":
    main()
