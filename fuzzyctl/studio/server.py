"""Serves the studio to its own user's browser, and to nothing else."""

import inspect
import logging
import os
import secrets
import socket
from typing import Any

from flask import Flask, Response, abort, redirect, request
from werkzeug.serving import BaseWSGIServer, make_server

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import MOST_BYTES
from fuzzyctl.studio.session import Session

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    # The editor writes its own styles, with small pictures in them.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def listen(session: Session, port: int = 0, ticket: str = "") -> tuple[BaseWSGIServer, str]:
    """A server that has yet to `serve_forever`, and its address. Port 0 is any free one.

    The path /`ticket` leads to that address, once.
    """
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise FuzzyctlError(f"cannot listen on port {port}: {reason}") from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its log would show the token
    with listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe()
        application = _application(session, port, token, ticket)
        server = make_server(_LOOPBACK, port, application, threaded=True, fd=listener.fileno())
    return server, f"http://{_LOOPBACK}:{port}/{token}/"


def _application(session: Session, port: int, token: str, ticket: str) -> Flask:
    """The token begins every path. A cookie would also go to servers on other ports."""
    application = Flask(__name__, static_url_path=f"/{token}")
    application.config["MAX_CONTENT_LENGTH"] = 2 * MOST_BYTES  # a text, and the saved one
    hosts = f"{_LOOPBACK}:{port}", f"localhost:{port}"
    unused = {ticket: True} if ticket else {}

    @application.before_request
    def guard() -> Any:
        given = request.path.split("/")[1]
        is_own = request.host in hosts and request.origin in (None, f"http://{request.host}")
        if is_own and unused.pop(given, False):
            return redirect(f"/{token}/")
        if not (is_own and secrets.compare_digest(given.encode(), token.encode())):
            abort(403, "Open the whole address that fuzzyctl studio printed.")
        return None

    @application.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @application.get(f"/{token}/")
    def page() -> Response:
        return application.send_static_file("index.html")

    @application.post(f"/{token}/<question>")
    def answer(question: str) -> Any:
        if question.startswith("_") or question not in vars(Session):
            abort(404)
        method = getattr(session, question)
        try:
            inspect.signature(method).bind(**request.get_json())
        except TypeError as error:
            abort(400, str(error))
        try:
            return method(**request.get_json())
        except FuzzyctlError as error:
            return {"refusal": str(error)}, 422

    return application
