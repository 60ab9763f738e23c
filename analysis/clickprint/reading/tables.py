"""Tables that hold no visits: surveys, and lists of sites."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from clickprint.errors import InputError
from clickprint.reading import cells
from clickprint.reading.archives import File
from clickprint.reading.columns import plain, role_of, unique_names
from clickprint.reading.files import read_file
from clickprint.reading.folders import Finder
from clickprint.reading.numbers import with_plain_numbers
from clickprint.reading.options import Options
from clickprint.reading.raw import Note, summary, warn
from clickprint.reading.spreadsheet_errors import without_errors


@dataclass(frozen=True, kw_only=True)
class SurveyTool:
    """How a survey tool lays out its downloads. Names are in lower case and without punctuation."""

    name: str
    marks: str
    """A download has at least two of these columns. Each has a digit in it in every response."""
    codes_below: str = ""
    """The names are in the second row, below the questions, if that row has all of these."""
    escapes: Mapping[str, str] = field(default_factory=dict)
    """What stands for other text, in a download whose names are in the second row."""
    decimal_commas: bool = False
    """Whether a download with tabs can have them. Elsewhere 1,2 is a list of the boxes ticked."""


SURVEY_TOOLS = (
    SurveyTool(name="Qualtrics", marks="startdate enddate recordeddate progress durationinseconds"),
    SurveyTool(name="Qualtrics' legacy format", marks="v8 v9 v10"),
    SurveyTool(name="SoSci Survey", marks="case started lastdata lastpage maxpage", decimal_commas=True),
    SurveyTool(
        name="LimeSurvey",
        marks="id submitdate lastpage seed",
        codes_below="id submitdate",
        escapes={
            "{question_not_shown}": "",
            "{newline}": "\n",
            "{cr}": "\r",
            "{tab}": "\t",
            "{quote}": '"',
            "{lbrace}": "{",
        },
    ),
)
_IMPORT_ID = r"""\{\s*["']ImportId["']"""
_EXTRA_ROWS = 2


def read_table(path: Path | str, *, ids: str | None = None, encoding: str = "utf-8") -> pd.DataFrame:
    """Read a table that holds no visits, such as a survey, in any format and form that `read` takes.

    Participants' ids stay text. ``ids`` names their column, where its name is not a usual one. The rows
    that survey tools put under the header are left out.
    """
    return read_other_table(
        path, Options(participant=ids, encoding=encoding, visits=False, encoding_option=None)
    )


def read_other_table(
    source: os.PathLike[str] | str | File, options: Options, note: Note = warn
) -> pd.DataFrame:
    with ExitStack() as stack:
        finder = Finder(stack, options)
        files = finder.find_in(source) if isinstance(source, File) else finder.find(Path(source).expanduser())
        if len(files) != 1:
            raise InputError(f"{source} holds {len(files)} tables. Give one table.")
        return table_in(files[0], options, note)


def table_in(file: File, options: Options, note: Note = warn) -> pd.DataFrame:
    raw = read_file(file, file.path.name, options)
    if raw.set_aside:
        raise InputError(f"{raw.name} has rows that cannot be used. {summary(raw.set_aside)}")
    if not raw.text:
        return raw.table
    table = pd.DataFrame({name: cells.labels(column, from_csv=True) for name, column in raw.table.items()})
    table = table.iloc[raw.number(table.index.to_numpy()).argsort()].dropna(how="all").astype("str")
    table, tool = _without_extra_headers(table)
    table = table[
        [name for name in table if table[name].notna().any() or not str(name).startswith("Unnamed: ")]
    ]
    answers = [name for name in table.columns if role_of(name, options) != "participant"]
    table = pd.DataFrame(
        {name: without_errors(own, name, raw) if name in answers else own for name, own in table.items()}
    )
    table = table.reset_index(drop=True)
    commas = raw.delimiter == ";" or (raw.delimiter == "\t" and tool is not None and tool.decimal_commas)
    numbers, unclear = with_plain_numbers(table[answers], decimal_commas=commas)
    for name, example in unclear.items():
        raw.notes.append(
            f"{raw.name}: the separator in '{example}' ({name}) could mark thousands or decimals, so the "
            "column stays text. Save it without thousands separators, and with a decimal point."
        )
    for message in raw.notes:
        note(message)
    typed = {name: cells.typed(numbers[name]) for name in answers if name not in unclear}
    return pd.DataFrame({name: typed.get(name, table[name]) for name in table.columns})


def _without_extra_headers(table: pd.DataFrame) -> tuple[pd.DataFrame, SurveyTool | None]:
    below = set(map(plain, table.iloc[0])) if len(table) else set()
    for tool in SURVEY_TOOLS:
        if (
            tool.codes_below
            and below >= set(tool.codes_below.split())
            and not below <= set(map(plain, table))
        ):
            table = table.iloc[1:].set_axis(unique_names(table.iloc[0].fillna("")), axis="columns")
            for escape, text in tool.escapes.items():
                table = table.replace(re.escape(escape), text, regex=True)
            return table.replace("", None), tool
    top = table.head(_EXTRA_ROWS)
    ends = [row + 1 for row in range(len(top)) if top.iloc[row].str.match(_IMPORT_ID).any()]
    for tool in SURVEY_TOOLS:
        if len(marks := [name for name in table if plain(name) in tool.marks.split()]) > 1:
            worded = len(top) > 0 and top[marks].iloc[0].str.fullmatch(r"\D+").sum() > 1
            return table.iloc[max([int(worded), *ends]) :], tool
    return table.iloc[max([0, *ends]) :], None
