"""Reads the survey files of one command, and tells their columns apart."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from clickprint.errors import InputError
from clickprint.reading.archives import File
from clickprint.reading.columns import plain
from clickprint.reading.options import Options
from clickprint.reading.raw import Note, warn
from clickprint.reading.tables import read_other_table

Table = pd.DataFrame | str | os.PathLike[str]


@dataclass(frozen=True)
class SurveyTable:
    table: pd.DataFrame
    ids: str | None
    """The column of ids, as it was given."""
    name: str
    """What messages call it."""
    label: str
    """What follows the name of a column that another survey has too."""

    def column(self, wanted: str) -> str | None:
        """The column of this name, in any letter case and spacing."""
        alike = [name for name in self.table.columns if _folded(name) == _folded(wanted)]
        alike = alike or [name for name in self.table.columns if plain(name) == plain(wanted)]
        return wanted if wanted in self.table else alike[0] if len(alike) == 1 else None


def _folded(name: object) -> str:
    return " ".join(str(name).casefold().split())


def read_surveys(
    surveys: Table | Sequence[Table | File],
    ids: str | Sequence[str] | None,
    encoding: str | Sequence[str],
    note: Note = warn,
) -> list[SurveyTable]:
    """``ids`` and ``encoding`` have one value for all surveys, or one for each."""
    sources = [surveys] if isinstance(surveys, pd.DataFrame | str | os.PathLike) else list(surveys)
    paths = [
        None
        if isinstance(source, pd.DataFrame)
        else source.path
        if isinstance(source, File)
        else Path(source)
        for source in sources
    ]
    on_disk = [Path(source).resolve() for source in sources if isinstance(source, str | os.PathLike)]
    if twice := [path for path, count in Counter(on_disk).items() if count > 1]:
        raise InputError(f"The survey {twice[0].name} is given twice. Give each file once.")
    stems = [File(path).stem if path else "survey" for path in paths]
    keys = [key or None for key in _for_each(ids or "", len(sources), "--survey-id")]
    encodings = _for_each(encoding or "utf-8", len(sources), "--survey-encoding")
    found = []
    for place, (source, path, stem) in enumerate(zip(sources, paths, stems, strict=True)):
        options = Options(
            participant=keys[place],
            encoding=encodings[place],
            visits=False,
            encoding_option=None if isinstance(source, File) else "--survey-encoding",
        )
        table = source if isinstance(source, pd.DataFrame) else read_other_table(source, options, note)
        label = stem if stems.count(stem) == 1 else f"{stem}{place + 1}"
        found.append(
            SurveyTable(table, keys[place], f"The survey {path.name}" if path else "The survey", label)
        )
    return found


def _for_each(values: str | Sequence[str], surveys: int, option: str) -> list[str]:
    given = [values] if isinstance(values, str) else list(values)
    if len(given) not in (1, surveys):
        raise InputError(f"Give {option} once for all surveys, or once for each of the {surveys}.")
    return given * (surveys // len(given))


def distinct_names(
    columns: Sequence[Sequence[str]], surveys: Sequence[SurveyTable], taken: Sequence[str] = ()
) -> list[dict[str, str]]:
    """Each survey's names in the result: ``Q1`` in two files gives ``Q1_pre`` and ``Q1_post``."""
    counts = Counter([*taken, *(name for names in columns for name in names)])
    used, renamings = set(counts), []
    for names, survey in zip(columns, surveys, strict=True):
        renaming = {}
        for name in names:
            new = name
            while counts[name] > 1 and new in used:
                new = f"{new}_{survey.label}"
            used.add(new)
            renaming[name] = new
        renamings.append(renaming)
    return renamings
