"""Joining a survey to an export, without the ids that it is joined by."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from clickprint.arrays import arrow_text, text_series
from clickprint.errors import InputError
from clickprint.privacy.profiles import PER_PERSON, Profile
from clickprint.reading import cells
from clickprint.reading.archives import File
from clickprint.reading.raw import Note, warn
from clickprint.reading.surveys import SurveyTable, distinct_names, read_surveys

_WORD = re.compile(r"[\w-]+")
_LINK = re.compile(r"//|www\.|[?&][\w.-]+=|[a-z0-9-]\.[a-z]{2,}/")
_SHORTEST_TELLING_ID = 5
"""A shorter id, such as 42, could equal an answer by accident, so it counts only in its person's own row."""

Owners = Callable[[Sequence[str]], Mapping[str, str]]


@dataclass(frozen=True)
class SurveyFile:
    """One survey file or several. ``key`` and ``encoding`` have one value for all, or one for each."""

    path: Path | Sequence[Path | File]
    key: str | Sequence[str]
    """The column of ids or tokens."""
    columns: Sequence[str]
    """The columns to carry over, from each file that has them."""
    encoding: str | Sequence[str] = "utf-8"
    note: Note = warn

    def read(self) -> list[SurveyTable]:
        return read_surveys(self.path, self.key, self.encoding, self.note)

    def check(self, surveys: Sequence[SurveyTable]) -> None:
        """Refuse surveys that lack a column."""
        for name in self.columns:
            if not any(survey.column(name) for survey in surveys):
                raise _no_column(surveys, name)
        for survey in surveys:
            self._columns_of(survey)

    def join(self, owners: Owners, tokens: Owners | None = None) -> "Survey":
        """``owners`` maps the values of the column `key` to participants, and leaves out unknown ones.

        Given ``tokens``, only those join a row to its person. Answers are still searched for every id.
        """
        surveys = self.read()
        self.check(surveys)
        keys, columns = zip(*map(self._columns_of, surveys), strict=True)
        ids = [_text(survey.table[key]) for survey, key in zip(surveys, keys, strict=True)]
        # The answers are looked up too: a file that is joined by token may have panel ids as well.
        words = (
            _words(survey.table[name]) for survey, own in zip(surveys, columns, strict=True) for name in own
        )
        known = owners(sorted({text for column in ids for text in column.dropna()}.union(*words)))
        joining, by = (tokens(list(known)), "survey token") if tokens else (known, "id")
        responses = [
            _responses(survey, _people(survey, own, joining, by), known, list(names)).rename(columns=names)
            for survey, own, names in zip(surveys, ids, distinct_names(columns, surveys), strict=True)
        ]
        unmatched = sum(len(survey.table) for survey in surveys) - sum(map(len, responses))
        if len(responses) > 1:
            responses = [answers.apply(_nullable) for answers in responses]
        return Survey(pd.concat(responses, axis=1).droplevel(1), unmatched)

    def _columns_of(self, survey: SurveyTable) -> tuple[str, list[str]]:
        """A file's column of ids, and those to carry over."""
        if (key := survey.column(str(survey.ids))) is None:
            raise _no_column([survey], str(survey.ids))
        columns = list(dict.fromkeys(filter(None, map(survey.column, self.columns))))
        if key in columns:
            raise InputError(
                f"{survey.name}: name other columns to carry over. {key} holds the ids, and cannot be one."
            )
        if not columns:
            raise InputError(
                f"{survey.name} has none of the columns to carry over. Name one, or leave the file out."
            )
        if taken := set(columns) & {"participant", "rare_answers"}:
            raise InputError(
                f"{survey.name}: an export has a column {min(taken)} of its own. Rename the survey's."
            )
        return key, columns


def check_profile(profile: Profile) -> None:
    if profile.kind not in PER_PERSON:
        raise InputError("Totals have no rows per person to join a survey to. Use the profile measures.")


def _people(survey: SurveyTable, keys: pd.Series, owners: Mapping[str, str], by: str) -> pd.Series:
    people = keys.map(owners).dropna()
    if people.empty:
        raise InputError(
            f"{survey.name} has no participant's {by} in its column {survey.ids}. Check the column."
        )
    return people


def _responses(
    survey: SurveyTable, people: pd.Series, known: Mapping[str, str], columns: list[str]
) -> pd.DataFrame:
    """The participants' answers, indexed by person and by the number of the response among theirs."""
    answers = survey.table.loc[people.index, columns].reset_index(drop=True)
    ids = [text.casefold() for text in known if len(text) >= _SHORTEST_TELLING_ID]
    for name, column in answers.items():
        if _mentions(column, ids) or _holds_own_id(_text(column), people, known):
            raise InputError(
                f"{survey.name}: its column {name} holds a participant's id. Leave it out, or clean it."
            )
    answers = pd.DataFrame({name: _retyped(column) for name, column in answers.items()})
    return answers.set_axis(pd.MultiIndex.from_arrays([people, people.groupby(people).cumcount()]))


@dataclass(frozen=True)
class Survey:
    answers: pd.DataFrame
    """The named columns, indexed by each response's participant."""
    unmatched: int

    def table(self, pseudonyms: Mapping[str, str], k: int) -> tuple[pa.Table, dict[str, Any]]:
        """The responses of these people, and what the manifest says of them."""
        answers = self.answers[self.answers.index.isin(list(pseudonyms))]
        people = pd.Series(answers.index.map(dict(pseudonyms)), dtype="str")
        answers = answers.reset_index(drop=True)
        combination = answers.groupby(list(answers.columns), dropna=False, sort=False).ngroup()
        rare = people.groupby(combination).transform("nunique") < k
        table = pd.concat([people.rename("participant"), answers, rare.rename("rare_answers")], axis=1)
        facts = {
            "columns": list(answers.columns),
            "people": people.nunique(),
            "people_with_rare_answers": people[rare].nunique(),
            "k": k,
            "rows_left_out": self.unmatched + len(self.answers) - len(answers),
        }
        ordered = pa.Table.from_pandas(table.sort_values("participant", kind="stable"), preserve_index=False)
        return ordered.replace_schema_metadata(), facts


def _no_column(surveys: Sequence[SurveyTable], name: str) -> InputError:
    found = dict.fromkeys(str(column) for survey in surveys for column in survey.table.columns)
    subject = f"{surveys[0].name} has" if len(surveys) == 1 else "The surveys have"
    return InputError(f"{subject} no column {name}; found {', '.join(found)}.")


def _nullable(column: pd.Series) -> pd.Series:
    """Whole numbers and truth values stay so beside the gaps that another survey's people leave."""
    return column.convert_dtypes() if column.dtype.kind in "iub" else column


def _retyped(column: pd.Series) -> pd.Series:
    """Survey tools put the questions' wording under the header, which makes text of every column."""
    if not pd.api.types.is_string_dtype(column.dtype):
        return column
    return cells.typed(text_series(arrow_text(column)))


def _text(column: pd.Series) -> pd.Series:
    return text_series(arrow_text(column), column.index).str.strip()


def _words(column: pd.Series) -> set[str]:
    """Whatever in a column could be an id: a whole cell, or a word of one."""
    texts = _text(column).dropna().unique()
    return {*texts, *(word for text in texts for word in _parts(_decoded(text)))}


def _decoded(text: str) -> str:
    """Twice, since a link may carry another as a parameter."""
    return unquote(unquote(text))


def _parts(text: str) -> set[str]:
    """A text's words, with and without the hyphens, underscores and letters that may be joined to an id."""
    return {part for pattern in (_WORD, r"[^\W_]+", r"\d+") for part in re.findall(pattern, text)}


def _holds_own_id(cells: pd.Series, people: pd.Series, known: Mapping[str, str]) -> bool:
    """Whether any row has an id of its own person inside a link, or most answers have one as a word."""
    ids: dict[str, set[str]] = {}
    for text, person in known.items():
        ids.setdefault(person, set()).add(text.casefold())
    rows = [
        (cell.casefold(), ids[person]) for cell, person in zip(cells.fillna(""), people, strict=True) if cell
    ]
    words = ((_decoded(word).casefold(), own) for cell, own in rows for word in cell.split())
    if any(_LINK.search(word) and own & _parts(word) for word, own in words):
        return True
    return 2 * sum(bool(own & {cell, *_parts(cell)}) for cell, own in rows) > len(rows)


def _mentions(column: pd.Series, ids: Sequence[str]) -> bool:
    """Whether any cell has an id in it, as a link or a comment may."""
    # A number is an id only as a whole: 12345 is inside 5123456 by accident.
    patterns = [rf"(?:^|\D){text}(?:\D|$)" if text.isdigit() else re.escape(text) for text in ids]
    return bool(ids) and bool(_text(column).str.casefold().str.contains("|".join(patterns), na=False).any())
