"""`tfidf-svm`, the usual strong baseline, and `random`, the paper's weak one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from clickprint.arrays import Integers
from clickprint.attribution.browsing import Browsing, Floats
from clickprint.attribution.methods.profiles import Profiles, Settings
from clickprint.attribution.methods.symbols import Alphabet, occurrences
from clickprint.svm import one_against_rest

_TOLERANCE = 1e-3


@dataclass(frozen=True)
class TfidfSvm(Profiles):
    """The model that ``TfidfVectorizer(sublinear_tf=True)`` and ``LinearSVC()`` fit, as plain arrays."""

    alphabet: Alphabet
    rarity: Floats
    weights: Floats
    intercepts: Floats

    @classmethod
    def fit(cls, browsing: Browsing, owners: Integers, settings: Settings) -> Self:
        alphabet = Alphabet.fit(browsing, settings)
        counts = occurrences(browsing, alphabet.symbols(browsing), len(alphabet))
        sessions = np.bincount(counts.indices, minlength=len(alphabet))
        rarity = (np.log((1 + len(browsing)) / (1 + sessions)) + 1) * (sessions > 0)
        weights, intercepts = one_against_rest(
            _tfidf(counts, rarity),
            owners,
            costs=np.ones(len(owners)),
            tolerance=_TOLERANCE,
            seed=settings.seed,
            jobs=settings.jobs,
        )
        return cls(alphabet, rarity, weights, intercepts)

    def scores(self, browsing: Browsing) -> Floats:
        counts = occurrences(browsing, self.alphabet.symbols(browsing), len(self.alphabet))
        return np.asarray(_tfidf(counts, self.rarity).astype(np.float32) @ self.weights + self.intercepts)


def _tfidf(counts: sparse.csr_array, rarity: Floats) -> sparse.csr_array:
    values = (1 + np.log(counts.data)) * rarity[counts.indices]
    lengths = np.sqrt(np.add.reduceat(values**2, counts.indptr[:-1])).clip(1e-12)
    values /= np.repeat(lengths, np.diff(counts.indptr))
    return sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


@dataclass(frozen=True)
class RandomGuess(Profiles):
    """Names each person as often as they own training sessions. A session's draw depends only on its time."""

    log_shares: Floats
    seed: int

    @classmethod
    def fit(cls, browsing: Browsing, owners: Integers, settings: Settings) -> Self:
        return cls(np.log(np.bincount(owners) / len(owners)), settings.seed)

    def scores(self, browsing: Browsing) -> Floats:
        moments = np.add(browsing.seconds[browsing.starts], browsing.lengths / 1000).view(np.uint64)
        # The largest of log-probabilities plus Gumbel noise is a draw from those probabilities.
        noise = [np.random.default_rng([self.seed, at]).gumbel(size=len(self.log_shares)) for at in moments]
        return np.asarray(self.log_shares + noise)
