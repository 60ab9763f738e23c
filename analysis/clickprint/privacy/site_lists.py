"""A researcher's list of sites, with a class and perhaps a score for each, for the profile ``measures``."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from clickprint.arrays import text_series
from clickprint.errors import InputError
from clickprint.reading.archives import File
from clickprint.reading.columns import listed, plain
from clickprint.reading.options import Options
from clickprint.reading.raw import Note, warn
from clickprint.reading.tables import read_other_table
from clickprint.sites import domains, hosts
from clickprint.toolkit.joins import add_classes

UNNAMED_CLASS = "listed"
FEWEST_SITES = 3
"""With fewer, an outsider could read a person's visits to one site off their row."""
_SITE_COLUMNS = {"domain": "domain", "site": "domain", "website": "domain", "url": "domain", "host": "host"}
_CLASS_COLUMNS = ("class", "category", "genre", "type", "label")


@dataclass(frozen=True, eq=False)
class SiteList:
    table: pd.DataFrame
    """The column ``domain`` or ``host``, as `add_classes` takes it, then ``class`` and ``score``."""

    @classmethod
    def read(cls, source: Path | str | File | pd.DataFrame, note: Note = warn) -> Self:
        if isinstance(source, pd.DataFrame):
            given, name = source, "The list"
        else:
            given, name = (
                read_other_table(source, Options(visits=False, encoding_option=None), note),
                str(source),
            )
        headings = {plain(column): column for column in given.columns}
        site = next((heading for heading in _SITE_COLUMNS if heading in headings), None)
        if site is None:
            raise InputError(
                f"{name} needs a column domain or host, with class or score beside it; "
                f"found {listed(list(given.columns))}."
            )
        sites = _text(given[headings.pop(site)])
        if sites.isna().all():
            raise InputError(f"{name} has no sites. Fill in its column {site}.")
        classes, scores = _classes_and_scores(given.loc[sites.notna(), list(headings.values())], name)
        if classes.hasnans:
            raise InputError(f"{name} gives {sites.dropna()[classes.isna()].iloc[0]} no class. Give it one.")
        table = pd.DataFrame({_SITE_COLUMNS[site]: sites.dropna(), "class": classes, "score": scores})
        result = cls(table.reset_index(drop=True))
        try:
            result.look_up(pa.array(["example.com"]))  # a faulty entry should not wait for a large export
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        return result

    @property
    def classes(self) -> list[str]:
        return list(self.table["class"].unique())

    @property
    def domains(self) -> pd.Series:
        return domains(self.hosts)

    @property
    def hosts(self) -> pd.Series:
        return hosts(self.table.iloc[:, 0].str.lstrip("*."))

    def look_up(self, visited: pa.Array) -> pd.DataFrame:
        """The ``class`` and ``score`` of each host, missing where it is not listed."""
        return add_classes(pd.DataFrame({"host": text_series(visited)}), self.table)

    def only(self, classes: Collection[str]) -> Self | None:
        kept = self.table[self.table["class"].isin(classes)]
        return type(self)(kept) if len(kept) else None

    def check_for_outsider(self, sensitive: np.ndarray) -> None:
        """Refuse a class that would stand for one site. ``sensitive`` marks the entries that cannot count."""
        sites = self.domains
        if named := set(self.table["class"].str.lower()) & {*sites.dropna(), *self.hosts.dropna()}:
            raise InputError(f"The class {min(named)} is a site's name, which must not leave. Rename it.")
        counted, classes = sites.where(~sensitive), self.table["class"]
        sizes = counted.groupby(classes).nunique()
        scored = counted.where(self.table["score"].notna()).groupby(classes).nunique()
        for few, what in ((sizes[sizes < FEWEST_SITES], ""), (scored[scored.between(1, 2)], " with a score")):
            if len(few):
                raise InputError(
                    f"A class for an outsider needs {FEWEST_SITES} sites or more{what}, not counting "
                    f"sensitive ones, and {few.index[0]} has {few.iloc[0]}. Merge it with another class."
                )


def _classes_and_scores(rest: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series]:
    """A column with a usual name or, for the score, the only one of numbers."""
    headings = {plain(column): column for column in rest.columns}
    class_column = next((headings.pop(heading) for heading in _CLASS_COLUMNS if heading in headings), None)
    numbers = {column: _numbers(rest[column]) for column in headings.values()}
    # One mistyped cell must not make a column of scores pass for text.
    numeric = [
        column for column, own in numbers.items() if 2 * own.count() >= _text(rest[column]).count() > 0
    ]
    scored = [headings["score"]] if "score" in headings else numeric
    if len(scored) > 1:
        raise InputError(f"{name} has several columns of numbers: {listed(scored)}. Call one of them score.")
    if headings and not scored and class_column is None:
        # Text beside the sites could as well be the outlets' names, which must not become classes unasked.
        raise InputError(f"{name} has no column class or score. Rename {listed(list(rest.columns))} so.")
    scores = pd.Series(np.nan, rest.index)
    if scored:
        scores = numbers[scored[0]]
        if (odd := _text(rest[scored[0]]).notna() & ~np.isfinite(scores)).any():
            raise InputError(f"{name} has the score {rest[scored[0]][odd].iloc[0]}, which is no number.")
    if class_column is None:
        return pd.Series(UNNAMED_CLASS, rest.index, "str"), scores
    classes = _text(rest[class_column])
    return classes.groupby(classes.str.casefold()).transform("first"), scores


def _numbers(column: pd.Series) -> pd.Series:
    typed = _text(column).str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    return pd.to_numeric(typed, errors="coerce").astype(np.float64)


def _text(column: pd.Series) -> pd.Series:
    return column.astype("str").str.strip().replace("", None)
