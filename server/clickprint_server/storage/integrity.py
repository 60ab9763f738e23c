"""Telling an intact key or line from a damaged one, for the files in the folder of keys."""

import re
from pathlib import Path
from typing import Any

import orjson

from clickprint_server.core import files

KEY_BYTES = 32

_LINES = {
    ".txt": re.compile(rb"\w+/[\w-]+\.\w+"),
    ".changes": re.compile(rb"\d+ [A-Za-z0-9+/]+=*"),
    ".list": re.compile(rb"(/|[A-Za-z]:\\|\\\\)[^\0]+"),
}


def is_key(content: bytes) -> bool:
    return len(content) == KEY_BYTES and any(content)


def json_object(content: bytes) -> dict[str, Any] | None:
    try:
        value = orjson.loads(content)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None


def is_intact(path: Path) -> bool:
    """Whether a file is there and whole. A last line that a crash tore is no damage."""
    try:
        content = path.read_bytes()
    except OSError:
        return False
    if path.suffix in (".key", ".json"):
        return is_key(content) if path.suffix == ".key" else json_object(content) is not None
    return b"\0" not in content and all(is_intact_line(path, line) for line in content.split(b"\n")[:-1])


def journal_record(line: bytes) -> dict[str, Any] | None:
    record = json_object(line)
    return record if record and all(isinstance(record.get(name), str) for name in ("id", "kind")) else None


def is_intact_line(path: Path, line: bytes) -> bool:
    return bool(journal_record(line) if path.suffix == ".jsonl" else _LINES[path.suffix].fullmatch(line))


def intact_lines(path: Path) -> list[bytes]:
    """The lines of a journal or a list that can be read. An absent file has none."""
    try:
        return [line for line in files.whole_lines(path) if is_intact_line(path, line)]
    except FileNotFoundError:
        return []
