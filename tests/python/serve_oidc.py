"""Serves oidc-provider-mock on a free loopback port, and prints its origin.

The provider checks the client's secret, its redirect URL, that there is a nonce, and that a code is used once. It
ignores PKCE and never misbehaves, so this adds both. `PUT /faults` takes an object with any of:

- `claims`, `userinfo` and `metadata`: members to replace in those documents, or with null to leave out
- `signing`: `none`, `stranger` or `secret`, in place of the provider's own key
- `rotate`: true, to replace the provider's key
"""

import base64
import hashlib
import logging
import os
import warnings
from typing import Any
from urllib.parse import parse_qs, urlparse

import flask
import jinja2
import jwt
import werkzeug.serving
from cryptography.hazmat.primitives.asymmetric import rsa

with warnings.catch_warnings(record=True):
    import oidc_provider_mock
    from oidc_provider_mock._app import AuthorizationCodeGrant

# It registers public clients, but would not let them redeem a code.
AuthorizationCodeGrant.TOKEN_ENDPOINT_AUTH_METHODS = ["client_secret_basic", "client_secret_post", "none"]
app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
# Its own layout loads a style sheet from the internet, and the browser would ask for an icon.
LAYOUT = '<!doctype html><link rel="icon" href="data:,"><main>{% block content %}{% endblock %}</main>'
app.jinja_env.loader = jinja2.ChoiceLoader([jinja2.DictLoader({"_base.html": LAYOUT}), app.jinja_env.loader])

faults: dict[str, Any] = {}
challenges: dict[str, str] = {}


@app.put("/faults")
def set_faults() -> str:
    faults.clear()
    faults.update(flask.request.get_json())
    if faults.get("rotate"):
        storage = flask.g.oidc_provider_mock_storage
        storage.jwk = type(storage.jwk).generate_key(is_private=True)
    return ""


@app.before_request
def require_pkce() -> tuple[dict[str, str], int] | None:
    request = flask.request
    if request.path == "/oauth2/authorize" and request.args.get("code_challenge_method") != "S256":
        return {"error": "invalid_request"}, 400
    if request.path == "/oauth2/token":
        digest = hashlib.sha256(request.form.get("code_verifier", "").encode()).digest()
        if challenges.get(request.form["code"]) != base64.urlsafe_b64encode(digest).decode().rstrip("="):
            return {"error": "invalid_grant"}, 400
    return None


@app.after_request
def amend(response: flask.Response) -> flask.Response:
    request = flask.request
    if request.path == "/oauth2/authorize" and response.location:
        for code in parse_qs(urlparse(response.location).query).get("code", []):
            challenges[code] = request.args["code_challenge"]
    if response.status_code != 200 or not response.is_json:
        return response
    document = response.get_json()
    if request.path == "/.well-known/openid-configuration":
        document = patched(document, "metadata")
    elif request.path == "/userinfo":
        document = patched(document, "userinfo")
    elif request.path == "/oauth2/token" and ("claims" in faults or "signing" in faults):
        document["id_token"] = reissued(document["id_token"])
    response.set_data(flask.json.dumps(document))
    return response


def patched(document: dict[str, Any], fault: str) -> dict[str, Any]:
    return {name: value for name, value in (document | faults.get(fault, {})).items() if value is not None}


def reissued(token: str) -> str:
    claims = patched(jwt.decode(token, options={"verify_signature": False}), "claims")
    storage = flask.g.oidc_provider_mock_storage
    headers = {"kid": storage.jwk.thumbprint()}
    match faults.get("signing"):
        case "none":
            return jwt.encode(claims, "", "none")
        case "stranger":
            return jwt.encode(claims, rsa.generate_private_key(65537, 2048), "RS256", headers)
        case "secret":
            return jwt.encode(claims, flask.request.authorization.password, "HS256")
        case _:
            return jwt.encode(claims, storage.jwk.get_private_key(), "RS256", headers)


def main() -> None:
    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    logging.disable(logging.WARNING)
    warnings.showwarning = lambda *_, **__: None
    server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
