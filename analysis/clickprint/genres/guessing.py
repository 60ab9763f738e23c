"""A classifier for the sites that no list or rule covers. It reads only the letters of a site's name."""

import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clickprint.genres.rules import name_labels
from clickprint.genres.taxonomy import UNKNOWN

_RUN_SIZES = (3, 4, 5)
_SURE_MARGIN = 0.1
"""How far past the boundary of exactly one genre a name must lie; see benchmarks/attribution.py."""
_MOST_A_GENRE = 3000
# liblinear has one random generator for the whole process, and releases the GIL.
_ONE_AT_A_TIME = threading.Lock()


class NameClassifier:
    """A linear support-vector machine on runs of letters. It trains on first use."""

    def __init__(self, sites: Mapping[str, str]) -> None:
        self._sites = sites

    @cached_property
    def _machine(self) -> tuple[Any, list[str], Any, Any]:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.svm import LinearSVC

        by_genre: dict[str, list[str]] = {}
        for site, genre in self._sites.items():
            by_genre.setdefault(genre, []).append(site)
        examples = {
            (site_name(site), genre)
            for genre, sites in by_genre.items()
            for site in sites[:: len(sites) // _MOST_A_GENRE + 1]
        }
        names, genres = zip(*sorted(examples), strict=True)
        letters = TfidfVectorizer(analyzer=_runs_of_letters, binary=True, dtype=np.float32)
        with _ONE_AT_A_TIME:
            machine = LinearSVC(dual=True, tol=0.1, random_state=0).fit(letters.fit_transform(names), genres)
        return letters, sorted(by_genre), machine.coef_.T.astype(np.float32, order="C"), machine.intercept_

    def genres(self, hosts: list[str]) -> list[str]:
        """Each host's genre, or "unknown" where the classifier is unsure."""
        if not hosts:
            return []
        places, names = pd.factorize(np.array([site_name(host) for host in hosts], object))
        letters, genres, weights, intercepts = self._machine
        vectors = letters.transform(names)
        # A vector has length 1 however few of the name's runs are known, which would make one run decisive.
        runs = np.array([len(name) for name in names])[:, None] + 3 - np.array(_RUN_SIZES)
        known = np.diff(vectors.indptr) / runs.clip(0).sum(axis=1).clip(1)
        scores = vectors @ weights * np.sqrt(known)[:, None] + intercepts
        sure = (scores.max(axis=1) > _SURE_MARGIN) & ((scores > 0).sum(axis=1) == 1)
        answers = [*genres, UNKNOWN]
        return [answers[place] for place in np.where(sure, scores.argmax(axis=1), -1)[places]]


def site_name(host: str) -> str:
    """Such as "example" for shop.example.co.uk."""
    return (name_labels(host.split(".")) or [host])[-1]


def _runs_of_letters(name: str) -> list[str]:
    marked = f"^{name}$"
    return [marked[start : start + size] for size in _RUN_SIZES for start in range(len(marked) - size + 1)]
