"""A small set of states for each person, for the methods whose cost grows with the square of the states.

A person's states are their commonest symbols, and a last state for the rest. Within that last state, a symbol
has its share of the person's habits. So every person's model gives a probability to the same sequences, and
their scores can be compared.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from clickprint.arrays import Integers, distinct_pairs
from clickprint.attribution.browsing import Browsing, Floats
from clickprint.attribution.methods.profiles import Settings
from clickprint.attribution.methods.symbols import Counts, Habits, sum_rows


@dataclass(frozen=True)
class Repertoires:
    habits: Habits
    ranks: Counts
    """Each symbol's place among a person's commonest, from 1."""
    shares: Floats
    """People × states: the share of the person's visits. Zero for a state that they have no symbol for."""

    @classmethod
    def fit(cls, browsing: Browsing, owners: Integers, settings: Settings, size: int) -> Self:
        habits = Habits.fit(browsing, owners, settings)
        size = min(size, len(habits.alphabet))
        cells = habits.visits.table.tocoo()
        rank = pd.Series(-cells.data).groupby(cells.col).rank("first").to_numpy(np.int64)
        kept = rank < size
        symbols, people, rank = habits.visits.keys[cells.row[kept]], cells.col[kept], rank[kept]
        shares = np.zeros((len(habits.totals), size))
        shares[people, rank - 1] = habits.own_chance(symbols, cells.data[kept], people)
        shares[:, -1] = 1 - shares.sum(axis=1)
        return cls(habits, Counts.fit(symbols, people, rank.astype(np.float32)), shares)

    @property
    def size(self) -> int:
        return int(self.shares.shape[1])

    def states(self, symbols: Integers) -> Integers:
        """Symbols × people: the state that each symbol is in each person's model."""
        ranks = self.ranks.of(symbols).astype(np.int32)
        return np.where(ranks > 0, ranks - 1, np.int32(self.size - 1))

    def step_scores(self, browsing: Browsing, weights: Floats) -> Floats:
        """Sessions × people: the sum of each person's ``weights`` over the steps between their states.

        ``weights`` is people × states × states, with one more row for a step from the session's start.
        """
        alphabet = self.habits.alphabet
        symbols = alphabet.symbols(browsing)
        codes, before, after = distinct_pairs(alphabet.before(symbols, browsing), symbols)
        rows, distinct = pd.factorize(np.concatenate([before, after]))
        states = self.states(distinct)
        states[distinct == len(alphabet)] = self.size
        firsts = np.arange(len(weights), dtype=np.int32) * weights[0].size
        cells = (states * self.size + firsts)[rows[: len(before)]] + states[rows[len(before) :]]
        return sum_rows(browsing, codes, weights.take(cells))

    def own_states(self, browsing: Browsing, owners: Integers) -> Integers:
        """The state of each training visit in its owner's model."""
        rows = self.ranks.rows(self.habits.alphabet.symbols(browsing))
        return np.asarray((self.ranks.table[rows, owners[browsing.session]].astype(np.int64) - 1) % self.size)

    def names(self, person: int) -> list[str]:
        """The names of one person's states."""
        names = ["other"] * self.size
        for symbol, rank in zip(
            self.ranks.keys, self.ranks.table[:, [person]].toarray()[:-1, 0], strict=True
        ):
            if rank:
                names[int(rank) - 1] = self.habits.alphabet.names[symbol]
        return names

    def detail_scores(self, browsing: Browsing) -> Floats:
        """Sessions × people: the log-probability of the symbols and pauses, given the states."""
        symbols = self.habits.alphabet.symbols(browsing)
        codes, distinct = pd.factorize(symbols)
        within_rest = np.log(self.habits.chance(distinct) / self.shares[:, -1])
        detail = sum_rows(browsing, codes, np.where(self.ranks.of(distinct) > 0, 0, within_rest))
        return detail + self.habits.pause_scores(browsing, symbols)
