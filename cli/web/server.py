"""The application, and the threaded server that runs it on the loopback address."""

import errno
import logging
import mimetypes
import socket

from flask import Flask, Response, jsonify
from waitress.server import BaseWSGIServer, create_server
from werkzeug.exceptions import HTTPException

from steerdex import Index, PictureError, SteerdexError, UnknownPictureError, UsageError
from steerdex.cli.web import security
from steerdex.cli.web.routes import Api
from steerdex.cli.web.uploads import MAX_UPLOAD_BYTES, UploadExpiredError

LOOPBACK = "127.0.0.1"
_THREADS = 12  # eight searches at once leave some for thumbnails
# The first that fits counts. What is left is a fault of the index, which may pass.
_STATUSES = (
    (UploadExpiredError, 410),
    (UnknownPictureError, 404),
    (PictureError, 422),
    (UsageError, 400),
    (SteerdexError, 503),
)


def create_app(index: Index) -> Flask:
    # Windows' registry may call a script plain text, which no browser runs as a module.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    app.before_request(security.reject_foreign_requests)
    app.after_request(security.add_headers)
    app.register_error_handler(SteerdexError, _steerdex_error)
    app.register_error_handler(HTTPException, _http_error)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.register_blueprint(Api(index).blueprint(), url_prefix="/api")
    return app


def _steerdex_error(error: SteerdexError) -> tuple[Response, int]:
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    return jsonify(error=str(error)), status


def _http_error(error: HTTPException) -> tuple[Response, int]:
    return jsonify(error=error.description), error.code or 500


def listen(index: Index, port: int) -> tuple[BaseWSGIServer, str]:
    """A server that is ready to `run`, and its address."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # thumbnails always queue
    try:
        # A socket of waitress's own would share a port that is in use, on Windows.
        bound = socket.create_server((LOOPBACK, port))
    except OSError as error:
        is_taken = error.errno == errno.EADDRINUSE
        reason = "it is in use" if is_taken else (error.strerror or str(error)).lower()
        raise SteerdexError(
            f"cannot listen on port {port}: {reason}; choose another with --port"
        ) from error
    server = create_server(
        create_app(index),
        sockets=[bound],
        threads=_THREADS,
        max_request_body_size=MAX_UPLOAD_BYTES + 1,  # it refuses this size itself
        asyncore_use_poll=True,  # select() fails once a large index has 1,024 files open
    )
    assert isinstance(server, BaseWSGIServer)
    return server, f"http://{LOOPBACK}:{server.effective_port}/"
