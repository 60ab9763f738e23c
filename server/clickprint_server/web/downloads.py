"""Files to save."""

from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from typing import Any

from flask import Response, send_file, stream_with_context


def download(content: bytes | Iterable[bytes], name: str, mimetype: str | None = None) -> Response:
    """A file whose content is given whole, or in parts that are made as they are sent."""
    # An empty file, for the headers alone: `send_file` encodes any name, and knows its type.
    named = send_file(BytesIO(), mimetype, as_attachment=True, download_name=name).headers
    headers = {header: named[header] for header in ("Content-Type", "Content-Disposition")}
    body = content if isinstance(content, bytes) else stream_with_context(iter(content))
    return Response(body, headers=headers)


def csv_download(columns: Mapping[str, Sequence[Any]], name: str) -> Response:
    """A table whose text stays text in a spreadsheet."""
    import pyarrow as pa

    from clickprint.tables import csv_bytes

    return download(csv_bytes(pa.table(dict(columns))), name, "text/csv")
