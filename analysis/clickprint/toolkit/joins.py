"""Brings in what the researcher knows: lists of URLs, classes of sites, and survey answers."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clickprint.arrays import Integers, arrow_text, before, distinct_text, flags, recode, spread, text_series
from clickprint.errors import InputError
from clickprint.paths import takes_paths
from clickprint.reading import cells
from clickprint.reading.columns import listed, plain, role_of
from clickprint.reading.options import Options
from clickprint.reading.raw import DataWarning
from clickprint.reading.surveys import SurveyTable, Table, distinct_names, read_surveys
from clickprint.reading.tables import read_table
from clickprint.sessions import require
from clickprint.sites import host_codes
from clickprint.system import quoted
from clickprint.toolkit.choices import choose
from clickprint.toolkit.urls import after_origin, level_of, matches

_PATTERNS_AT_ONCE = 32


@takes_paths
def flag_urls(
    visits: pd.DataFrame, urls: Iterable[str], name: str = "listed", *, prefix: bool = False
) -> pd.DataFrame:
    """Add a column ``name`` that says whether each visit's URL is on a list.

    The scheme, ``www.``, the host's letter case, a final slash and the fragment make no difference. A listed
    URL without a query matches a visit with any query. With ``prefix``, it covers the pages below it too.
    """
    require(visits, "url")
    _refuse_clashes(visits, [name], "list")
    wanted = _comparable(pd.Series([urls] if isinstance(urls, str) else list(urls), dtype="str").str.strip())
    wanted = wanted.drop_null().combine_chunks()
    codes, distinct = distinct_text(visits["url"])
    whole = _comparable(text_series(distinct))
    pages = before(whole, "?")
    found = flags(pc.is_in(whole, wanted)) | flags(pc.is_in(pages, wanted))
    if prefix:
        rows = np.flatnonzero(flags(pc.is_in(before(pages, "/"), before(wanted, "/"))))
        steps = pc.split_pattern(pages.take(rows), "/")
        for depth in set(pc.count_substring(wanted, "/").to_pylist()):
            above = pc.binary_join(pc.list_slice(steps, 0, depth + 1), pa.scalar("/", wanted.type))
            found[rows] |= flags(pc.is_in(above, wanted))
    return visits.assign(**{name: np.append(found, False)[codes]})


def _comparable(urls: pd.Series) -> pa.ChunkedArray:
    rest = pc.ascii_rtrim(pc.replace_substring(after_origin(before(arrow_text(urls), "#")), "/?", "?"), "/")
    return pc.binary_join_element_wise(arrow_text(_site(urls)), rest, pa.scalar("", rest.type))


def _site(urls: pd.Series) -> pd.Series:
    codes, names = host_codes(pc.utf8_trim_whitespace(arrow_text(urls)))
    return spread(pc.replace_substring_regex(names, r"^(www|\*)\.(.+\..+)", r"\2"), codes, urls.index)


@takes_paths
def add_classes(
    visits: pd.DataFrame,
    classes: Table | Mapping[str, object],
    *,
    by: Literal["domain", "host", "pattern"] | None = None,
    name: str = "class",
) -> pd.DataFrame:
    """Add the researcher's own classes. They are missing for a visit that matches no entry.

    Args:
        classes: A table or file with a column ``domain``, ``host`` or ``pattern``, whose other columns are
            added. Or a mapping from such entries to a class, which is added as ``name``.
        by: ``domain`` covers an entry and its subdomains, and the longest entry wins. ``host`` covers one
            host, with or without ``www.``. ``pattern`` looks for a regular expression in the URL, and the
            first entry wins. By default it follows the table's column, and is ``domain`` for a mapping.
    """
    if by is not None:
        choose("by", by, ("domain", "host", "pattern"))
    if isinstance(classes, Mapping):
        classes = pd.DataFrame({by or "domain": list(classes), name: list(classes.values())})
    table = classes if isinstance(classes, pd.DataFrame) else read_table(Path(classes))
    kinds = {"domain": "domain", "site": "domain", "host": "host", "pattern": "pattern", "regex": "pattern"}
    keys = [column for column in table.columns if plain(column) in kinds]
    keys = [column for column in keys if kinds[plain(column)] == by] or keys
    if len(keys) != 1 or len(table.columns) < 2:
        raise InputError(
            "The classes need one column called domain, host or pattern, and another with the class; "
            f"found {listed(list(table.columns))}."
        )
    kind = by or kinds[plain(keys[0])]
    table = table[table[keys[0]].notna()]
    entries, values = table[keys[0]], table.drop(columns=keys[0])
    _refuse_clashes(visits, list(values.columns), "classes")
    if kind == "pattern":
        return _attach(visits, values, _first_pattern(level_of(visits, "url"), entries))
    return _attach(visits, values, _longest_site(level_of(visits, "host"), entries, values, kind == "domain"))


def _first_pattern(urls: pd.Series, patterns: pd.Series) -> Integers:
    codes, distinct = distinct_text(urls)
    found = np.full(len(distinct), -1)
    texts = [str(pattern) for pattern in patterns]
    for start in range(0, len(texts), _PATTERNS_AT_ONCE):
        batch = texts[start : start + _PATTERNS_AT_ONCE]
        # One pass for the whole batch leaves few URLs to try each pattern on.
        hopeful = found < 0
        with suppress(pa.ArrowInvalid):
            hopeful &= flags(pc.match_substring_regex(distinct, "|".join(f"(?:{text})" for text in batch)))
        rows, candidates = np.flatnonzero(hopeful), distinct.filter(hopeful)
        for row, pattern in reversed(list(enumerate(batch, start))):
            found[rows[matches(candidates, pattern)]] = row
    return recode(codes, found)


def _longest_site(visited: pd.Series, entries: pd.Series, values: pd.DataFrame, subdomains: bool) -> Integers:
    sites = _site(entries)
    if (odd := sites.isna() | entries.astype("str").str.contains(r"[^/:]/[^/]")).any():
        raise InputError(
            f"'{entries[odd].iloc[0]}' in the classes is no host or domain. Match paths by pattern."
        )
    distinct = ~values.astype("str").assign(**{"": sites.array}).duplicated()
    if (twice := sites[distinct].duplicated()).any():
        raise InputError(f"The classes give {sites[distinct][twice].iloc[0]} two different values. Keep one.")
    codes, names = distinct_text(visited)
    names, known = arrow_text(_site(text_series(names))), arrow_text(sites).combine_chunks()
    found = pc.index_in(names, known)
    while subdomains and pc.any(pc.match_substring(names, ".")).as_py():
        names = pc.replace_substring_regex(names, r"^[^.]*\.", "", max_replacements=1)
        found = pc.coalesce(found, pc.index_in(names, known))
    return recode(codes, found.fill_null(-1).to_numpy())


@takes_paths
def add_survey(
    visits: pd.DataFrame,
    survey: Table | Sequence[Table],
    *,
    columns: Sequence[str] | None = None,
    participant: str | Sequence[str] | None = None,
    encoding: str | Sequence[str] = "utf-8",
) -> pd.DataFrame:
    """Add each person's answers in one survey or several to their visits. No visit is lost or doubled.

    A survey has one row for each person or, if both tables have ``wave``, for each person and wave. A column
    that another survey or the visits have too gets its file's name: ``Q1_pre``, ``Q1_post``.

    Args:
        columns: The answers to add. By default, all.
        participant: The survey's column of ids, where its name is not a usual one. Ids are compared as text.
        encoding: That of a file without a byte-order mark. Like ``participant``, it can be a list with an
            entry for each survey.
    """
    require(visits, "participant")
    surveys = read_surveys(survey, participant, encoding)
    joins = [_match(visits, one) for one in surveys]
    chosen = [list(answers.columns) for answers, _ in joins]
    if columns is not None:
        wanted = [columns] if isinstance(columns, str) else list(columns)
        require(pd.DataFrame(columns=[name for names in chosen for name in names]), *wanted)
        chosen = [[name for name in wanted if name in names] for names in chosen]
    if isinstance(survey, pd.DataFrame):
        _refuse_clashes(visits, chosen[0], "survey")
    for (answers, rows), names in zip(
        joins, distinct_names(chosen, surveys, list(visits.columns)), strict=True
    ):
        visits = _attach(visits, answers[list(names)].rename(columns=names), rows)
    return visits


def _match(visits: pd.DataFrame, survey: SurveyTable) -> tuple[pd.DataFrame, Integers]:
    """The survey's answers, and the row of them for each visit or -1."""
    people = text_series(distinct_text(visits["participant"])[1]).str.strip()
    ids = _id_column(survey, people)
    table = survey.table[survey.table[ids].notna()]
    if table.empty:
        raise InputError(f"{survey.name} has no rows with an id.")
    ours = _keys(table, [ids]).get_level_values(0).isin(people)
    if len(people) and not ours.any():
        raise InputError(
            f"No participant is in t{survey.name[1:]}. The visits have ids such as '{people[0]}', and its "
            f"column {ids} has {listed(list(table[ids][:3]))}. {_id_advice(survey, people)}".strip()
        )
    # A first row that is nobody's can be the questions' wording, which makes text of every column.
    worded = not ours[0] and bool(table.iloc[0].map(lambda cell: isinstance(cell, str)).all())
    table = (table[ours] if len(people) else table).reset_index(drop=True)
    waves = [name for name in table if plain(name) == "wave" and "wave" in visits]
    keys = dict(zip(("participant", "wave"), [ids, *waves], strict=False))
    theirs = _keys(table, list(keys.values()))
    if theirs.has_duplicates:
        twice = " in wave ".join(map(str, theirs[theirs.duplicated()][0]))
        raise InputError(
            f"{survey.name} has several rows for {twice}. "
            "Keep one for each person, or give both tables a wave column."
        )
    rows = theirs.get_indexer(_keys(visits, list(keys)))
    if len(absent := visits["participant"][rows < 0].unique()):
        warnings.warn(
            f"{survey.name} has no row for visits of {len(absent):,} of the participants: "
            f"{listed(list(absent))}.",
            DataWarning,
            stacklevel=5,
        )
    answers = table.drop(columns=list(keys.values()))
    return (answers.apply(cells.typed) if worded else answers), rows


def _id_column(survey: SurveyTable, people: pd.Series) -> str:
    names = list(survey.table.columns)
    if survey.ids is not None:
        ids = [name for name in names if name == survey.column(survey.ids)]
    else:
        ids = [name for name in names if role_of(name, Options()) == "participant"]
        ids = ids or [name for name in names if plain(name) == "id"]
    if len(ids) != 1:
        advice = (
            _id_advice(survey, people) or 'Name it with --survey-id COLUMN (participant="COLUMN" in Python).'
        )
        raise InputError(
            f"{survey.name} needs one column of participants' ids; found {listed(names)}. {advice}"
        )
    return ids[0]


def _id_advice(survey: SurveyTable, people: pd.Series) -> str:
    """Names the column that has the most participants in it, if any has one."""
    found = {
        name: people.isin(_keys(survey.table, [name]).get_level_values(0)).sum() for name in survey.table
    }
    best = str(max(found, key=found.__getitem__, default=""))
    if not any(found.values()):
        return ""
    return f'The ids are in {best}, so give --survey-id {quoted(best)} (participant="{best}" in Python).'


def _keys(table: pd.DataFrame, columns: Sequence[Any]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([text_series(arrow_text(table[name])).str.strip() for name in columns])


def _refuse_clashes(visits: pd.DataFrame, columns: Sequence[str], source: str) -> None:
    if clashes := [name for name in columns if name in visits]:
        raise InputError(
            f"The visits already have {listed(clashes)}. Rename that in the {source}, or drop it first."
        )


def _attach(visits: pd.DataFrame, values: pd.DataFrame, rows: Integers) -> pd.DataFrame:
    """Add row ``rows[i]`` of the values to visit ``i``. Integers and booleans stay so beside gaps."""
    result = visits.copy(deep=False)
    for name, column in values.items():
        nullable = column.convert_dtypes() if column.dtype.kind in "iub" and (rows < 0).any() else column
        result[name] = pd.Series(nullable.array.take(rows, allow_fill=True), index=visits.index, copy=False)
    return result
