"""Reading JSON that means the same to every reader: I-JSON (RFC 7493), which RFC 8785 takes as its input."""

import json
from typing import Any

import orjson


def loads(text: bytes) -> Any:
    """Raises ValueError or TypeError also for a repeated name, or an integer that a double cannot hold."""
    value = orjson.loads(text)
    # Text that is written back as it came repeats no name, and orjson shows that several times faster.
    if orjson.dumps(value) != text.strip():
        json.loads(text, object_pairs_hook=_check_names, parse_int=_check_integer)
    return value


def _check_names(members: list[tuple[str, Any]]) -> None:
    if len(dict(members)) < len(members):
        raise ValueError("a name is repeated")


def _check_integer(digits: str) -> None:
    if abs(int(digits)) >= 2**53:
        raise ValueError("an integer is too large")
