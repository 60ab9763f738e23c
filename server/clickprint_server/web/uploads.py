"""Receiving uploaded files: in memory only, and past the usual size only where a form declares it."""

from io import BytesIO
from typing import IO, Any

from flask import Request, abort, request
from flask.typing import ResponseReturnValue

from clickprint_server.storage.database import db
from clickprint_server.web import access, concurrency, forms
from clickprint_server.web.api.protocol import MAX_BODY_BYTES

_LONGEST_NAME = 120
_MOST_DISCARDED = 500_000_000


class InMemoryRequest(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Werkzeug would put a file of over 500 kB into the temporary folder, in the clear."""
        return BytesIO()


def receive() -> ResponseReturnValue | None:
    """Read a large form from somebody who is signed in. Anything returned is the answer instead."""
    declared, size = forms.form_of(request.endpoint), request.content_length or 0
    if not declared.file_bytes or size <= MAX_BODY_BYTES:
        return None
    is_signed_in = access.is_signed_in()
    db.session.rollback()  # a slow sender must hold no connection to the database
    with concurrency.out_of_turn(request.environ):
        if is_signed_in and size <= declared.file_bytes + MAX_BODY_BYTES:
            request.max_content_length = size + 1
            request.files  # noqa: B018 (this reads the body)
            return None
        _discard_body(size)
    return abort(413, declared.too_large) if is_signed_in else access.enforce()


def _discard_body(size: int) -> None:
    """Firefox shows a broken connection in place of an answer that comes before its upload has ended."""
    if request.headers.get("Sec-Fetch-Mode") == "navigate" and size <= _MOST_DISCARDED:
        request.max_content_length = size + 1
        while request.stream.read(2**16):
            pass


def chosen_files(field: str) -> list[tuple[str, bytes]]:
    """The name and content of each file in a field. A browser sends a nameless one if none was chosen."""
    files = []
    for file in request.files.getlist(field):
        if file.filename:
            name = "".join(filter(str.isprintable, file.filename.replace("\\", "/").rpartition("/")[2]))
            file.seek(0)
            files.append((name[-_LONGEST_NAME:] or "file", file.read()))
    return files
