"""Receiving uploaded files: in memory only, and past the usual size only where a form declares it."""

from io import BytesIO
from typing import IO, Any

from flask import Request, abort, request
from flask.typing import ResponseReturnValue

from clickprint_server.storage.database import db
from clickprint_server.web import access, concurrency, forms
from clickprint_server.web.api.protocol import MAX_BODY_BYTES

_LONGEST_NAME = 120


class InMemoryRequest(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Werkzeug would put a file of over 500 kB into the temporary folder, in the clear."""
        return BytesIO()


def receive() -> ResponseReturnValue | None:
    """Read a large form from somebody who is signed in. Anything returned is the answer instead."""
    declared, size = forms.form_of(request.endpoint), request.content_length or 0
    if not declared.file_bytes or size <= MAX_BODY_BYTES:
        return None
    if not access.is_signed_in():
        return access.enforce()
    request.max_content_length = declared.file_bytes + MAX_BODY_BYTES
    if size > request.max_content_length:
        abort(413, declared.too_large)
    db.session.rollback()  # a slow sender must hold no connection to the database
    with concurrency.out_of_turn(request.environ):
        request.files  # noqa: B018 (this reads the body)
    return None


def chosen_files(field: str) -> list[tuple[str, bytes]]:
    """The name and content of each file in a field. A browser sends a nameless one if none was chosen."""
    files = []
    for file in request.files.getlist(field):
        if file.filename:
            name = "".join(filter(str.isprintable, file.filename.replace("\\", "/").rpartition("/")[2]))
            file.seek(0)
            files.append((name[-_LONGEST_NAME:] or "file", file.read()))
    return files
