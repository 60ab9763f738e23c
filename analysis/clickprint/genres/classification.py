"""Giving visits a family, a genre and a page type. Each distinct host, URL and title is judged once."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clickprint.arrays import Integers, Mask, distinct_text, recode, spread
from clickprint.errors import InputError
from clickprint.genres import pages
from clickprint.genres.guessing import NameClassifier
from clickprint.genres.lists import word_lists
from clickprint.genres.pages import NONE, PAGE_TYPES
from clickprint.genres.rules import HostRules, genres_of_listed_sites
from clickprint.genres.taxonomy import FAMILY_OF, UNKNOWN
from clickprint.paths import takes_paths
from clickprint.sites import hosts

if TYPE_CHECKING:
    from clickprint.genres.own_lists import Source

LEVELS = ("family", "genre", "page_type")
_READ_BY_PATH = {"sections": ("search", "portal", "news"), "clues": (UNKNOWN,)}
"""The tables of words for a path's first step, and the genres of site on which each applies."""
_OTHER = "other"


class GenreModel:
    """The built-in lists, rules and classifier. Own ``lists`` override them, and retrain the classifier.

    A list is a table or file with the columns ``site`` and ``genre`` (and optionally ``family``), or a folder
    with a ``CATEGORY/domains`` file for each genre. Of several, the last wins.
    """

    def __init__(self, lists: "Source | Iterable[Source]" = ()) -> None:
        sources = [lists] if isinstance(lists, str | Path | pd.DataFrame) else list(lists)
        genres: dict[str, str] = {}
        self.families = FAMILY_OF | {UNKNOWN: UNKNOWN}
        if sources:
            from clickprint.genres.own_lists import OwnLists

            own = OwnLists()
            for source in sources:
                own.add(source)
            genres = own.genres
            self.families = dict.fromkeys(genres.values(), _OTHER) | self.families | own.families
        self._places = {genre: place for place, genre in enumerate(self.families)}
        self._rules = HostRules(genres)
        self._classifier = (
            NameClassifier(genres_of_listed_sites() | genres) if genres else _built_in_classifier()
        )

    def genres(self, hosts: list[str]) -> list[str]:
        """The genre of each host: from the lists and rules, or else from the classifier."""
        genres = [self._rules.genre(host) for host in hosts]
        open_rows = [
            row for row, host in enumerate(hosts) if genres[row] == UNKNOWN and self._rules.may_guess(host)
        ]
        for row, guess in zip(
            open_rows, self._classifier.genres([hosts[row] for row in open_rows]), strict=True
        ):
            genres[row] = guess
        return genres

    def classify(self, visits: pd.DataFrame) -> pd.DataFrame:
        """The visits with ``family``, ``genre`` and ``page_type``, each "unknown" where unsure."""
        if "genre" in visits and not {"url", "host", "domain"} & set(visits.columns):
            return self.complete(visits)
        host, names = distinct_text(_hosts(visits))
        if "genre" in visits and not pc.any(pc.match_substring(names, ".")).as_py():
            return self.complete(visits)  # its sites have given way to their genres
        genre = self._codes(self.genres(names.to_pylist()))[host]
        page = recode(host, pages.types_of_hosts(names))
        if "url" in visits:
            self._read_addresses(visits["url"], host, genre, page)
        if "title" in visits:
            self._read_titles(visits["title"], genre, page)
        page[page == NONE] = len(PAGE_TYPES)
        texts = (list(self.families.values()), list(self.families), [*PAGE_TYPES, UNKNOWN])
        columns = zip(LEVELS, texts, (genre, genre, page), strict=True)
        return visits.assign(
            **{name: spread(pa.array(text, pa.large_string()), codes).array for name, text, codes in columns}
        )

    def complete(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Add a family and a page type, if missing, to visits that have genres."""
        if "family" not in visits:
            genres = visits["genre"].astype("str")
            visits = visits.assign(family=genres.map(self.families).fillna(genres))
        return visits if "page_type" in visits else visits.assign(page_type=UNKNOWN)

    def _codes(self, genres: Iterable[str]) -> Integers:
        """The place of each genre, and then that of "unknown", which a code of -1 finds."""
        return np.array([self._places[genre] for genre in (*genres, UNKNOWN)], np.int32)

    def _read_addresses(self, urls: pd.Series, host: Integers, genre: Integers, page: Integers) -> None:
        url, distinct = distinct_text(urls)
        addresses = pages.Addresses(distinct)
        for table, sites in _READ_BY_PATH.items():
            step = recode(url, addresses.first_steps(table))
            telling = (step != NONE) & np.isin(genre, self._codes(sites)[:-1])
            genre[telling] = self._codes(word_lists(table))[step[telling]]
        found = recode(url, addresses.page_types())
        # A bare host is its home page only if the data keeps that host's paths at all.
        depth = recode(url, addresses.depth)
        has_paths: Mask = np.isin(host, host[depth > 0], kind="table")
        found[(depth == 0) & (found == NONE) & has_paths] = PAGE_TYPES.index("home")
        telling = (found != NONE) & ((page == NONE) | (depth > 0))
        page[telling] = found[telling]

    def _read_titles(self, titles: pd.Series, genre: Integers, page: Integers) -> None:
        untyped = np.flatnonzero(page == NONE)
        title, distinct = distinct_text(titles.iloc[untyped])
        page[untyped] = recode(title, pages.types_of_titles(distinct))
        unknown = np.flatnonzero(genre == self._places[UNKNOWN])
        title, distinct = distinct_text(titles.iloc[unknown])
        genre[unknown] = self._codes(word_lists("titles"))[recode(title, pages.genres_of_titles(distinct))]


@takes_paths
def classify(visits: pd.DataFrame, lists: "Source | Iterable[Source] | None" = None) -> pd.DataFrame:
    """Add ``family``, ``genre`` and ``page_type``, each "unknown" where unsure. Nothing is fetched.

    ``lists`` are your own lists of sites; see `GenreModel`, which can be kept to read them only once.
    """
    return (_built_in() if lists is None else GenreModel(lists)).classify(visits)


def with_genres(visits: pd.DataFrame) -> pd.DataFrame:
    """The visits with the genres that they have, or with the built-in ones if they have none."""
    return _built_in().complete(visits) if "genre" in visits else classify(visits)


@cache
def _built_in() -> GenreModel:
    return GenreModel()


@cache
def _built_in_classifier() -> NameClassifier:
    """Shared, since it takes a second to train."""
    return NameClassifier(genres_of_listed_sites())


def _hosts(visits: pd.DataFrame) -> pd.Series:
    if "host" in visits:
        return visits["host"]
    for column in ("url", "domain"):
        if column in visits:
            return hosts(visits[column])
    raise InputError("The table has no column url, host or domain. Pass it through cp.read first.")
