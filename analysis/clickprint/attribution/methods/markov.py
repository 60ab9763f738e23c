"""`markov`: each person's first-order chain over symbols, with a pause drawn at each symbol."""

from dataclasses import dataclass
from typing import Self

import numpy as np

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
        taken, left = self.steps.of(before * len(alphabet) + after), self.departures.of(before)
        crowd = (taken.sum(axis=1) + self.habits.population[after]) / (left.sum(axis=1) + 1)
        fallback = (self.habits.chance(after) + crowd[:, None]) / 2
        chance = (taken + STEP_PRIOR * fallback) / (left + STEP_PRIOR)
        return sum_rows(browsing, codes, np.log(chance)) + self.habits.pause_scores(browsing, symbols)
