"""Browsers' history databases, read from a copy so that the original is never locked or changed."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from browserexport.browsers.chrome import Chrome
from browserexport.browsers.firefox import Firefox
from browserexport.browsers.safari import Safari
from browserexport.common import BrowserexportError
from browserexport.parse import read_visits

from clickprint.errors import InputError
from clickprint.reading.archives import File
from clickprint.reading.options import Options
from clickprint.reading.raw import NoVisitsError, Raw
from clickprint.reading.sources import CHROME_TRANSITIONS

_ATTEMPTS = 20
# An open browser keeps its latest visits in these, beside the database.
_COMPANIONS = ("-wal", "-journal")

_FIREFOX_TRANSITIONS = (
    "other link typed auto_bookmark auto_subframe redirect redirect download manual_subframe reload"
)

# browserexport's own readers decode percent-escapes, which changes what a query means, leave out transitions,
# and need tables that older browsers lack. So for the main three, only its joins are used.
_QUERIES = {
    "urls": (
        "SELECT V.visit_time AS time, U.url, U.title, "
        f"V.transition & 255 AS transition {Chrome.schema.where}",
        CHROME_TRANSITIONS,
    ),
    "moz_historyvisits": (
        f"SELECT V.visit_date AS time, P.url, P.title, V.visit_type AS transition {Firefox.schema.where}",
        _FIREFOX_TRANSITIONS,
    ),
    # Safari counts seconds from 2001.
    "history_visits": (f"SELECT V.visit_time + 978307200 AS time, U.url, V.title {Safari.schema.where}", ""),
}


def read_history(file: File, name: str, options: Options) -> Raw:
    file.check_may_be_copied()
    with TemporaryDirectory(prefix="clickprint-") as folder:
        copy = Path(folder, "history")
        _copy(file, copy, name)
        with closing(sqlite3.connect(copy)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            return Raw(name, _visits(database, name), personal=True)


def _copy(file: File, copy: Path, name: str) -> None:
    """Copy the database with its companions, again if the browser wrote to any of them meanwhile."""
    originals = [Path(f"{file.path}{ending}") for ending in ("", *_COMPANIONS)]
    for _ in range(_ATTEMPTS):
        before = list(map(_state, originals))
        with file.open() as content, copy.open("wb") as target:
            shutil.copyfileobj(content, target)
        for ending in _COMPANIONS:
            Path(f"{copy}{ending}").unlink(missing_ok=True)
            with suppress(FileNotFoundError), file.beside(file.path.name + ending) as content:
                Path(f"{copy}{ending}").write_bytes(content.read())
        if before == list(map(_state, originals)):
            return
    raise InputError(f"{name} kept changing while it was copied. Close the browser and try again.")


def _state(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_mtime_ns, status.st_size


def _visits(database: sqlite3.Connection, name: str) -> pd.DataFrame:
    tables = {table for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    for table, (query, transitions) in _QUERIES.items():
        if table in tables:
            rows = database.execute(f"{query} ORDER BY V.id")
            visits = pd.DataFrame(rows.fetchall(), columns=[column[0] for column in rows.description])
            if transitions:
                visits["transition"] = (
                    visits["transition"].map(dict(enumerate(transitions.split()))).astype("str")
                )
            return visits
    try:
        others = [
            (visit.dt, visit.url, visit.metadata and visit.metadata.title) for visit in read_visits(database)
        ]
    except BrowserexportError:
        raise NoVisitsError(
            f"{name} is a database, but no browser's history. Give Chrome's History, "
            "Firefox's places.sqlite or "
            "Safari's History.db."
        ) from None
    return pd.DataFrame(others, columns=["time", "url", "title"])
