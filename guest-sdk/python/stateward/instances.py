"""Work that spans instances: events for others, children, and the joins of groups."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from .parts import Ending, Event, Kind, Trigger, ending
from .shape import shape_of

T = TypeVar("T")


@dataclass(frozen=True)
class Message:
    workflow: str
    key: str
    type: str
    data: object


class Tell(Kind[Message], Generic[T]):
    """An effect that delivers `event` to another instance, exactly once. Its kind is named after the event's type."""

    connector = "host:events"

    def __init__(self, event: Event[T]) -> None:
        super().__init__(event.type, self.connector, Message)

    def to(self, workflow: str, key: str, data: T) -> Message:
        """The payload that sends `data` to the instance `key` of `workflow`."""
        return Message(workflow, key, self.name, data)


@dataclass(frozen=True)
class Final:
    """Where a child ended."""

    state: str
    data: object


class Child(Tell[T]):
    """Like `Tell`, and it stays open until that instance is final."""

    connector = "host:child"

    def __init__(self, event: Event[T]) -> None:
        super().__init__(event)
        self.finished: Trigger[Ending[Final | None]] = ending(self.name, "succeeded", Final | None)


@dataclass(frozen=True)
class Joined:
    """Every member of a closed group has ended. An edge on this also takes the members' endings."""

    group: str
    succeeded: int
    failed: int
    stale: int
    cancelled: int


@dataclass(frozen=True)
class More:
    """A group that was kept open has room."""

    group: str
    declared: int


@dataclass(frozen=True)
class Cancelled:
    """The parent no longer wants this instance's work."""

    workflow: str
    key: str
    effect: str
    reason: str


def _host_event(name: str, requires: str, data: type[T]) -> Trigger[T]:
    trigger = Trigger[T](f"host:{name}", shape_of(data).read)
    trigger.requires = requires
    return trigger


JOINED = _host_event("joined", "groups", Joined)
MORE = _host_event("more", "groups", More)
CANCELLED = _host_event("cancelled", "children", Cancelled)
