"""Serving a session to a browser on this machine, and to nobody else."""

import mimetypes
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from crfrank.errors import InputError, import_extra
from crfrank.reports.roles import role_lines
from crfrank.rows.schema import ReadKeywords
from crfrank.runtime.files import PathName
from crfrank.web.session import ChangedElsewhere, Order, Session, open_session

LOOPBACK = "127.0.0.1"
_LARGEST_REQUEST = 200_000  # bytes
_PATIENCE = 3  # seconds
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ARGUMENTS: dict[str, dict[str, Any]] = {  # of the session's methods that the page may call
    "view": {"row": int | None},
    "decide": {"row": int, "labels": list | None, "comment": str, "seen": str | None},
    "comment": {"row": int, "comment": str, "seen": str | None},
    "undo": {},
    "proposals": {"row": int, "ticked": list},
    "search": {"query": str},
    "progress": {},
}


class Address(NamedTuple):
    url: str
    # For a browser's command line, which other users can read: it leads to `url` only once.
    single_use_url: str


def annotate(
    data: PathName,
    output: PathName | None = None,
    *,
    annotator: str | None = None,
    blind: bool = False,
    order: Order | None = None,
    seed: int = 0,
    port: int = 0,
    browser: bool = True,
    log: Callable[[str], None] | None = None,
    parser: str | None = None,
    language: str | None = None,
    **reading: Unpack[ReadKeywords],
) -> Path:
    """Open the annotation page, as `crfrank annotate` does. After Ctrl-C, return the result's path.

    `parser` and `language` are for a concordance. Further keywords are those of `read_dataset`.
    """
    import_extra("flask", "annotate")
    log = log or (lambda line: print(line, file=sys.stderr, flush=True))
    choices: dict[str, Any] = {"annotator": annotator, "blind": blind, "order": order, "seed": seed}
    with open_session(
        data, output, **choices, parser=parser, language=language, **reading
    ) as session:
        with serving(session, port) as address, suppress(KeyboardInterrupt):
            for line in _introduction(session):
                log(line)
            log(f"open {address.url} in a browser; Ctrl-C stops")
            if browser:
                if session.trainer:  # so that the first item has proposals
                    session.trainer.wait(_PATIENCE)
                webbrowser.open(address.single_use_url)
            while not threading.Event().wait(1):  # Windows cannot interrupt an endless wait
                pass
        log(session.summary())
        return session.decisions.file


def _introduction(session: Session) -> Iterator[str]:
    if not session.items.is_concordance:
        yield from role_lines(session.items.data)
    yield f"{session.summary()}. Decisions go to {session.decisions.file}"
    if columns := session.labelled_in():
        yield (
            f"every row has labels already, in {columns}. If those are not the labels, name a "
            "new column with --labels; to check them, give --order review"
        )
    if session.decisions.notice:
        yield session.decisions.notice


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[Address]:
    """Serve in the background. Port 0 takes any that is free."""
    from werkzeug.serving import WSGIRequestHandler, make_server

    class Handler(WSGIRequestHandler):
        def log_request(self, *_: Any) -> None:
            """Each line would show the token."""

    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"port {port} is not free: choose another `port=`") from error
    with listener:
        port, app = listener.getsockname()[1], new_app(session, token, ticket)
        server = make_server(
            LOOPBACK, port, app, True, request_handler=Handler, fd=listener.fileno()
        )
        thread = threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True)
        thread.start()
        try:
            yield Address(
                f"http://{LOOPBACK}:{port}/{token}/", f"http://{LOOPBACK}:{port}/{ticket}/"
            )
        finally:
            server.shutdown()
            thread.join()


def new_app(session: Session, token: str, ticket: str) -> Any:
    """The token is in every path. A cookie would also be sent to other ports of this machine."""
    from flask import Flask, abort, redirect, request

    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config.update(MAX_CONTENT_LENGTH=_LARGEST_REQUEST)
    tickets, lock = [ticket], threading.Lock()

    @app.before_request
    def guard() -> Any:
        # Any port, since a tunnel may forward another. A page elsewhere cannot claim these names.
        host = request.headers.get("Host", "")
        if host.partition(":")[0] not in (LOOPBACK, "localhost"):
            abort(403, "This page answers only at 127.0.0.1 and localhost.")
        origin = request.headers.get(
            "Origin", None if request.method == "POST" else f"http://{host}"
        )
        if origin != f"http://{host}":
            abort(403, "This page takes no requests from other pages.")
        given = request.path[1:].partition("/")[0].encode(errors="replace")
        with lock:
            if tickets and secrets.compare_digest(given, ticket.encode()):
                tickets.clear()
                return redirect(f"/{token}/")
        if not secrets.compare_digest(given, token.encode()):
            abort(403, "Open the whole address that crfrank annotate printed.")
        return None

    @app.after_request
    def add_headers(response: Any) -> Any:
        response.headers.update(_HEADERS)
        return response

    @app.get(f"/{token}/")
    def page() -> Any:
        return app.send_static_file("index.html")

    @app.post(f"/{token}/<any({', '.join(_ARGUMENTS)}):action>")
    def act(action: str) -> Any:
        arguments = request.get_json()
        if not _are_well_formed(action, arguments):
            return {"error": "the request is malformed"}, 400
        try:
            with lock:
                return getattr(session, action)(**arguments)
        except InputError as error:
            return {"error": str(error)}, 409 if isinstance(error, ChangedElsewhere) else 400
        except OSError as error:
            return {"error": f"cannot write {session.decisions.file}: {error.strerror}"}, 500

    return app


def _are_well_formed(action: str, arguments: Any) -> bool:
    types = _ARGUMENTS[action]
    return (
        isinstance(arguments, dict)
        and arguments.keys() == types.keys()
        and all(isinstance(arguments[name], wanted) for name, wanted in types.items())
        and all(type(x) is str for own in arguments.values() if type(own) is list for x in own)
    )
