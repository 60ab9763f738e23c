"""`signature`: a linear model over cues, in two stages.

The first stage measures each session against each person: the margin of a support-vector machine, and how
often, how lately and how regularly the person showed the session's cues. The second learns from the later
part of the training sessions what each measure is worth on browsing that is still to come. Every measure is
linear in the cues, so the result is one sparse matrix, and a score is the exact sum of its evidence.

The constants were chosen by forward validation inside training data; see docs/attribution.md.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import repeat
from operator import add, call, mul
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from clickprint.arrays import BLOCK_ROWS, Integers, Mask
from clickprint.attribution.browsing import DAY, Browsing, Floats, is_early
from clickprint.attribution.logit import fit_logit
from clickprint.attribution.methods.cues import Keys, Kind, describe_cues, find_cues, kinds_of
from clickprint.attribution.methods.margins import fit_margins, groups_of_people
from clickprint.attribution.methods.products import SplitWeights
from clickprint.attribution.methods.profiles import Profiles, Settings
from clickprint.cores import in_threads

_SHARES = {
    Kind.SITE: 1.0, Kind.DOMAIN: 0.5, Kind.NUMBERED_HOSTS: 0.15, Kind.PAGE: 0.2, Kind.GENRE: 0.05,
    Kind.STEP: 0.4, Kind.NEW_SITE_STEP: 0.15, Kind.OPENING: 0.15, Kind.ENDING: 0.15, Kind.AFTER_REST: 0.15,
    Kind.SITE_PAUSE: 0.2, Kind.SITE_DWELL: 0.1, Kind.PACE: 0.05, Kind.HOUR: 0.1, Kind.HOUR_OF_WEEK: 0.1,
}  # fmt: skip
"""Each kind's share of a typical session's squared length."""
_REPEATS = 0.15
_PERSISTENCE = 0.5
_RARITY = 3.4
"""How much more a cue of one person's is worth than a cue of everybody's, at most."""
_NORM = 0.35
_RECENCY = 1.0
_LATELY = 4.0
_BALANCE = 0.85
_SUBSTANCE = 1.5
_CONFIDENCE = 0.5
_USUAL_MIXTURE = (5, 0.15, 0, 0, 0, 1, 0, 0, 0, 0, 0)
"""Where the second stage starts: the margin, cues ever shown, and the log of the person's sessions."""
_PENALTY = 8.0
_TYPICAL_SESSIONS = 20_000
_TRIAL_CELLS = 300_000
_CELLS = 1 << 25


@dataclass(frozen=True)
class _History:
    """Training sessions: how often each cue occurs in each, whose they are, and when."""

    counts: sparse.csr_array
    owners: Integers
    weeks: Integers
    progress: Floats

    def select(self, rows: Integers) -> "_History":
        owners = np.unique(self.owners[rows], return_inverse=True)[1]
        progress = pd.Series(self.progress[rows]).groupby(owners).rank(pct=True).to_numpy()
        return _History(self.counts[rows], owners, self.weeks[rows], progress)

    def tally(self, groups: Integers, weights: Floats | None = None) -> sparse.csr_array:
        """Groups × cues: the number, or the summed weight, of each group's sessions that have each cue."""
        weights = np.ones(len(groups)) if weights is None else weights
        return _count(groups, np.arange(len(groups)), None, weights) @ self._shown

    @cached_property
    def _shown(self) -> sparse.csr_array:
        return _refilled(self.counts, np.ones_like(self.counts.data))

    def recency(self, strength: float) -> Floats:
        """A weight for each session that grows through its owner's history, and averages 1 for each owner."""
        weights = pd.Series(np.exp(strength * self.progress))
        return np.asarray(weights / weights.groupby(self.owners).transform("mean"))


@dataclass(frozen=True)
class Weighting:
    """Turns counts of cues into a session's vector."""

    kinds: Integers
    worth: Floats
    """Of each cue: high if few people show it and they keep to it for weeks. Zero if it is not used."""
    scales: Floats

    @classmethod
    def fit(
        cls, history: _History, kinds: Integers, seen: sparse.csr_array, weekly: sparse.csr_array
    ) -> Self:
        """``seen`` and ``weekly`` are the history's tallies by person, and by person and week."""
        people = np.bincount(seen.indices, minlength=len(kinds)).clip(1)
        person_weeks = np.bincount(weekly.indices, minlength=len(kinds))
        sessions = np.bincount(seen.indices, seen.data, len(kinds))
        fall = min(np.log(_RARITY) / np.log((history.owners.max() + 3) / 3), 1)
        worth = (person_weeks / people) ** _PERSISTENCE * ((people + 2) / 4) ** -fall
        worth = np.where(_is_used(sessions, kinds), worth, 0).astype(np.float32)
        sample = history.counts[:: len(history.owners) // _TYPICAL_SESSIONS + 1]
        unscaled = cls(kinds, worth, np.ones(len(Kind))).vectors(sample)
        typical = np.bincount(kinds[unscaled.indices], unscaled.data**2, len(Kind)) / sample.shape[0]
        shares = np.array([_SHARES[kind] for kind in Kind])
        # A kind that few sessions have, such as pages in a log of hosts, must not swamp those sessions.
        return cls(kinds, worth, np.sqrt(shares / typical.clip(0.25)))

    def vectors(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Each kind of cue is brought most of the way to a set length, so long sessions count a bit more."""
        values = (1 + _REPEATS * np.log(counts.data)) * self.worth[counts.indices]
        first_cells = np.arange(counts.shape[0], dtype=np.int32) * len(Kind)
        cell = np.repeat(first_cells, np.diff(counts.indptr)) + self.kinds[counts.indices]
        lengths = np.bincount(cell, values**2, counts.shape[0] * len(Kind)).reshape(-1, len(Kind))
        values *= (self.scales * (lengths + 1e-9) ** -_NORM).astype(np.float32).ravel()[cell]
        return _refilled(counts, values)


@dataclass(frozen=True)
class Signature(Profiles):
    column: str
    keys: Keys
    weighting: Weighting
    weights: sparse.csr_array
    """Cues × people."""
    offsets: Floats
    """Two rows for each person: a constant, and a term that grows with the amount of evidence."""

    @classmethod
    def fit(cls, browsing: Browsing, owners: Integers, settings: Settings) -> Self:
        column = settings.column(browsing)
        keys, counts = _count_all_cues(browsing, column, settings.jobs)
        weeks = (browsing.clock[browsing.starts] // (7 * DAY)).astype(np.int64)
        history = _History(counts, owners, weeks, browsing.progress(owners))
        stages = [(stage, history, kinds_of(keys), settings) for stage in (_fit_mixture, _measures)]
        mixture, (weighting, (margins, *habits), offsets) = in_threads(call, stages, settings.jobs)
        shares = mixture.astype(np.float32)
        habit = reduce(add, map(mul, shares[1:], (matrix.data for matrix in habits)))
        weights = shares[0] * margins + _refilled(habits[0], habit)
        return cls(column, keys, weighting, sparse.csr_array(weights.T), np.tensordot(mixture, offsets, 1))

    @cached_property
    def _columns(self) -> pd.Index:
        return pd.Index(self.keys)

    @cached_property
    def _split(self) -> SplitWeights:
        return SplitWeights(self.weights)

    def _vectors(self, browsing: Browsing, places: Integers, keys: Keys) -> sparse.csr_array:
        columns = self._columns.get_indexer(pd.Index(keys))
        known = columns >= 0
        counts = _count(browsing.session[places[known]], columns[known], (len(browsing), len(self.keys)))
        return self.weighting.vectors(counts)

    def scores(self, browsing: Browsing) -> Floats:
        vectors = self._vectors(browsing, *find_cues(browsing, self.column))
        scores = _offset(self._split.times(vectors), vectors, self.offsets)
        scores *= _confidence(vectors, self.weighting)
        return scores

    def visits_at_once(self, people: int) -> int:
        return min(BLOCK_ROWS, _CELLS // people)

    def evidence(self, session: Browsing) -> pd.DataFrame:
        places, keys = find_cues(session, self.column)
        vector = self._vectors(session, places, keys)
        cues = self.keys[vector.indices]
        distinct, firsts = np.unique(keys, return_index=True)
        rows = places[firsts[np.searchsorted(distinct, cues)]]
        clues = describe_cues(session, self.column, kinds_of(cues), rows)
        names, clue = np.unique([*clues, "any session"], return_inverse=True)
        # Several cues can be put in the same words, and then make one clue.
        by_clue = _count(clue[:-1], vector.indices, (len(names), len(self.keys)), vector.data)
        terms = self._split.times(by_clue) + np.outer(by_clue.sum(axis=1), self.offsets[1])
        terms[clue[-1]] += self.offsets[0]
        return pd.DataFrame(terms * _confidence(vector, self.weighting), names, copy=False)


def _is_used(sessions: Integers, kinds: Integers) -> Mask:
    """A site counts from its first session, and any other cue from its second."""
    return np.asarray(sessions > (kinds != Kind.SITE))


def _count(
    rows: Integers, columns: Integers, shape: tuple[int, int] | None, weights: Floats | None = None
) -> sparse.csr_array:
    values = np.ones(len(rows), np.float32) if weights is None else weights.astype(np.float32)
    return sparse.csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def _refilled(matrix: sparse.csr_array, values: Floats) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _count_all_cues(browsing: Browsing, column: str, jobs: int | None) -> tuple[Keys, sparse.csr_array]:
    """The keys of the cues worth keeping, and sessions × cues."""

    def count(part: Browsing) -> tuple[Keys, sparse.csr_array]:
        places, keys = find_cues(part, column)
        columns, distinct = pd.factorize(keys)
        return distinct, _count(part.session[places], columns, (len(part), len(distinct)))

    # A copy of each part is counted, so that what it works out is let go with it.
    parts = zip(browsing.parts(4 * BLOCK_ROWS))
    block_keys, blocks = zip(*in_threads(lambda part: count(replace(part)), parts, jobs), strict=True)
    columns, keys = pd.factorize(np.concatenate(block_keys))
    sessions = np.concatenate([np.bincount(block.indices, minlength=block.shape[1]) for block in blocks])
    used = _is_used(np.bincount(columns, sessions), kinds_of(keys))
    numbers = np.cumsum(used, dtype=np.int32) - 1
    renumbered = []
    for own, block in zip(np.split(columns, np.cumsum(list(map(len, block_keys)))), blocks, strict=False):
        block.data *= used[own][block.indices]
        block.eliminate_zeros()
        cells = block.data, numbers[own][block.indices], block.indptr
        renumbered.append(sparse.csr_array(cells, shape=(block.shape[0], used.sum())))
    return keys[used], sparse.vstack(renumbered, "csr")


def _measures(
    history: _History, kinds: Integers, settings: Settings
) -> tuple[Weighting, list[sparse.csr_array], Floats]:
    """The first stage. A measure has offsets, and the first few also have a matrix of people × cues."""
    person_weeks = pd.factorize(history.weeks * len(history.owners) + history.owners)[0]
    tallies = [(person_weeks,), (history.owners,), (history.owners, history.recency(_LATELY))]
    weekly, seen, lately = in_threads(history.tally, tallies, settings.jobs)
    weighting = Weighting.fit(history, kinds, seen, weekly)
    del weekly
    sessions = np.bincount(history.owners)
    importance = history.recency(_RECENCY) * sessions[history.owners] ** -_BALANCE
    # A session of two or three cues could be anybody's, and would only teach the machine noise.
    importance *= np.log(2 + np.diff(history.counts.indptr)) ** _SUBSTANCE
    margins, intercepts = fit_margins(history.counts, weighting.vectors, history.owners, importance, settings)
    in_threads(sparse.csr_array.sort_indices, [(seen,), (lately,)], settings.jobs)
    regularity = seen.data / np.repeat(sessions, np.diff(seen.indptr)).astype(np.float32)
    habits = [np.ones_like(seen.data), np.log(seen.data), np.log1p(lately.data), np.sqrt(regularity)]
    matrices = [_refilled(seen, values) for values in habits]

    # Somebody who has browsed more, or more widely, matches more cues by chance.
    used = (weighting.worth > 0).astype(np.float32)
    breadth = np.log([sessions, 1 + seen @ used, 1 + matrices[0] @ used])
    breadth -= breadth.mean(axis=1, keepdims=True)
    offsets = np.zeros((1 + len(habits) + 2 * len(breadth), 2, len(sessions)), np.float32)
    offsets[0, 0] = intercepts
    offsets[-2 * len(breadth) : -len(breadth), 0] = offsets[-len(breadth) :, 1] = breadth
    return weighting, [margins, *matrices], offsets


def _fit_mixture(history: _History, kinds: Integers, settings: Settings) -> Floats:
    """The second stage: the worth of each measure, in a forward trial on one group of people."""
    random = np.random.default_rng(settings.seed)
    rows = groups_of_people(history.owners, history.counts.nnz, settings.seed)[0]
    trial = history.select(rows)
    earlier = is_early(trial.progress, trial.owners)
    weighting, matrices, offsets = _measures(trial.select(np.flatnonzero(earlier)), kinds, settings)
    later = random.permutation(np.flatnonzero(~earlier))[: _TRIAL_CELLS // offsets.shape[-1]]
    vectors = weighting.vectors(trial.counts[later])
    matrices += [sparse.csr_array(matrices[0].shape, dtype=np.float32)] * (len(offsets) - len(matrices))
    products = (SplitWeights(matrix.T.tocsr()).times(vectors) for matrix in matrices)
    measures = list(map(_offset, products, repeat(vectors), offsets))
    usual = np.array(_USUAL_MIXTURE)
    return fit_logit(np.dstack(measures), trial.owners[later], penalty=_PENALTY, prior=usual)


def _confidence(vectors: sparse.csr_array, weighting: Weighting) -> Floats:
    """A column that grows slowly with each session's known sites, so that a thin one counts for less."""
    is_site = (weighting.kinds[vectors.indices] == Kind.SITE) & (vectors.data > 0)
    sites = np.diff(np.append(0, np.cumsum(is_site))[vectors.indptr])
    return np.asarray(np.log(2 + sites[:, None]) ** _CONFIDENCE, np.float32)


def _offset(scores: Floats, vectors: sparse.csr_array, offsets: Floats) -> Floats:
    constant, growing = offsets.astype(scores.dtype)
    scores += constant
    scores += np.outer(vectors.sum(axis=1), growing)
    return scores
