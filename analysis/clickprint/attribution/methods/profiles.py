"""What every method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pandas as pd

from clickprint.arrays import Integers
from clickprint.attribution.browsing import Browsing, Floats
from clickprint.attribution.methods import LEVELS
from clickprint.cores import in_parallel, in_threads
from clickprint.errors import InputError

_MOST_PAUSE_BINS = 16
_PEOPLE_WORTH_PROCESSES = 150
_CELLS = 1 << 23


@dataclass(frozen=True)
class Settings:
    """A point in the paper's space of abstractions (Figure 2), and how a method uses it."""

    level: str = "site"
    pauses: int = 4
    paths: str | None = None
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.level not in LEVELS:
            raise InputError(f"There is no level {self.level!r}. Choose from {', '.join(LEVELS)}.")
        if self.pauses not in range(_MOST_PAUSE_BINS + 1):
            raise InputError(f"Cannot bin pauses {self.pauses!r} ways. Give 0 to {_MOST_PAUSE_BINS} bins.")
        if self.paths not in (None, "best", "all"):
            raise InputError(f"paths is {self.paths!r}. Give 'best' (Viterbi) or 'all' (forward algorithm).")
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}. Give 1 or more, or leave it out to use every core.")

    def column(self, browsing: Browsing) -> str:
        """The column that holds this level's names."""
        return browsing.site_column if self.level == "site" else self.level


def fit_each(fit: Callable[..., Any], tasks: list[tuple[Any, ...]], settings: Settings) -> list[Any]:
    """Fit everybody's own model. That holds the GIL, so it takes processes, once they repay their start."""
    jobs = settings.jobs if len(tasks) >= _PEOPLE_WORTH_PROCESSES else 1
    return in_parallel(fit, tasks, jobs, prefer="processes")


class Profiles(ABC):
    """The fitted profiles of everybody. A subclass is a dataclass of arrays, so it can be saved as data."""

    @classmethod
    @abstractmethod
    def fit(cls, browsing: Browsing, owners: Integers, settings: Settings) -> Self:
        """Learn from sessions whose ``owners`` are numbered from 0, with nobody missing."""

    @abstractmethod
    def scores(self, browsing: Browsing) -> Floats:
        """Sessions × people, finite, and higher for a likelier owner."""

    def visits_at_once(self, people: int) -> int:
        """How many visits can be scored together in modest memory."""
        return _CELLS // people

    def all_scores(self, browsing: Browsing, people: int, jobs: int | None = 1) -> Floats:
        """`scores` for any amount of browsing, in little more memory than the result."""
        scores = np.empty((len(browsing), people), np.float32)
        parts = list(browsing.parts(self.visits_at_once(people)))

        def fill(part: Browsing, end: int) -> None:
            scores[end - len(part) : end] = self.scores(part)

        in_threads(fill, zip(parts, accumulate(map(len, parts)), strict=True), jobs)
        return scores

    def evidence(self, session: Browsing) -> pd.DataFrame:
        """Clues × people for one session. By default, the score of each site's visits by themselves."""
        codes, names = session.names(session.site_column)
        by_site = session.visits.assign(pause=session.pause).take(np.argsort(codes, kind="stable"))
        return pd.DataFrame(self.scores(Browsing(by_site, np.append(0, np.bincount(codes).cumsum()))), names)

    def decode(self, session: Browsing, person: int) -> list[str]:
        """The likeliest hidden state or label of each visit, under one person's profile."""
        raise InputError("Only the methods hmm and crf have a path to decode. Choose one of them.")
