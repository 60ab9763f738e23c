"""`markov`: each person's first-order chain over symbols, with a pause drawn at each symbol."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from clickprint.arrays import Integers, distinct_pairs
from clickprint.attribution.browsing import Browsing, Floats
from clickprint.attribution.methods.profiles import Profiles, Settings
from clickprint.attribution.methods.symbols import Counts, Habits, sum_rows

STEP_PRIOR = 20.0
"""How many steps from the fallback are added to those that a person took from each symbol."""


@dataclass(frozen=True)
class Markov(Profiles):
    habits: Habits
    steps: Counts
    departures: Counts

    @classmethod
    def fit(cls, browsing: Browsing, owners: Integers, settings: Settings) -> Self:
        habits = Habits.fit(browsing, owners, settings)
        symbols, people = habits.alphabet.symbols(browsing), owners[browsing.session]
        before = habits.alphabet.before(symbols, browsing)
        steps = Counts.fit(before * len(habits.alphabet) + symbols, people)
        return cls(habits, steps, Counts.fit(before, people))

    def scores(self, browsing: Browsing) -> Floats:
        alphabet = self.habits.alphabet
        symbols = alphabet.symbols(browsing)
        codes, before, after = distinct_pairs(alphabet.before(symbols, browsing), symbols)
        taken = self.steps.table[self.steps.rows(before * len(alphabet) + after)]
        (origin, origins), (goal, goals) = pd.factorize(before), pd.factorize(after)
        left = self.departures.of(origins)
        crowd = (taken.sum(axis=1) + self.habits.population[after]) / (left.sum(axis=1)[origin] + 1)
        # Steps × people is the one large table, so it is worked on in place.
        smoothed = (self.habits.chance(goals) * np.float32(STEP_PRIOR / 2))[goal]
        smoothed += (crowd[:, None] * STEP_PRIOR / 2).astype(np.float32)
        smoothed[taken.tocoo().coords] += taken.data
        arriving = sum_rows(browsing, codes, np.log(smoothed, out=smoothed))
        leaving = sum_rows(browsing, origin[codes], np.log(left + STEP_PRIOR))
        return arriving - leaving + self.habits.pause_scores(browsing, symbols)
