"""A source's rows as its reader found them, and the account of those that cannot be used."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from clickprint.arrays import Integers
from clickprint.errors import InputError
from clickprint.reading.sources import Source
from clickprint.roster import Roster

LINES_SHOWN = 5


class DataWarning(UserWarning):
    """Rows were set aside, or something else about the data is worth a look."""


Note = Callable[[str], None]
"""Is told what is worth knowing about a file."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=4)


class NoVisitsError(InputError):
    """A file has no visits to give. Among other files, it is named in a warning and they are read."""


class DamagedError(InputError):
    """A file is broken or cut short. In one donor's archive among others, that is only a warning."""


class SetAside(TypedDict):
    """Rows of one source that were left out for one reason."""

    source: str
    reason: str
    rows: int
    unit: str
    first: list[int]


@dataclass
class Raw:
    name: str
    """What messages call the source."""
    table: pd.DataFrame
    unit: str = "row"
    """What the source's own numbering counts: lines, rows or records."""
    numbers: Integers | int = 1
    """The number of each row, or of the first where they simply count up."""
    text: bool = False
    """Whether every cell came as text, so that numbers have yet to be recognised."""
    personal: bool = False
    """Whether the format holds one person's browsing, as a browser's history does."""
    numbered: bool = False
    """Whether the table had no header, so that its columns are named by their numbers."""
    delimiter: str | None = None
    source: Source | None = None
    notes: list[str] = field(default_factory=list)
    """What was assumed in reading it."""
    manifest: dict[str, Any] | None = None
    roster: Roster | None = None
    set_aside: list[SetAside] = field(default_factory=list)

    def number(self, rows: Integers) -> Integers:
        return rows + self.numbers if isinstance(self.numbers, int) else self.numbers[rows]

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.number(np.array([row]))[0]}"

    def leave_out(self, reason: str, numbers: Integers) -> None:
        if len(numbers):
            first = numbers[:LINES_SHOWN].tolist()
            self.set_aside.append(
                SetAside(source=self.name, reason=reason, rows=len(numbers), unit=self.unit, first=first)
            )


def summary(set_aside: list[SetAside]) -> str:
    """One line that counts the rows left out, and says where the first are."""
    parts = []
    for entry in set_aside[:LINES_SHOWN]:
        rows, first = entry["rows"], entry["first"]
        numbers = ", ".join(map(str, first)) + (", …" if rows > len(first) else "")
        unit = entry["unit"] + ("s" if rows > 1 else "")
        parts.append(f"{rows:,} with {entry['reason']} ({entry['source']}, {unit} {numbers})")
    if rest := sum(entry["rows"] for entry in set_aside[LINES_SHOWN:]):
        parts.append(f"{rest:,} more")
    total = sum(entry["rows"] for entry in set_aside)
    return f"Set aside {total:,} {'row' if total == 1 else 'rows'}: {'; '.join(parts)}."
