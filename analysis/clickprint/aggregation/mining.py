"""Beam search for a conjunction that fits some of one person's windows and none of anybody else's."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from clickprint.aggregation.features import Matrix
from clickprint.aggregation.rules import Condition
from clickprint.arrays import Integers, Mask
from clickprint.compiling import compiled, inner

Bits = NDArray[np.uint64]

_BEAM = 30
_QUANTILES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
_FEW_VALUES = 64
_PROMISE = 1.5
"""A conjunction's promise is the person's rows that it covers, to this power, over all that it covers."""


def holds(table: Matrix, conditions: list[Condition]) -> Mask:
    return np.asarray(
        np.logical_and.reduce([(table[:, at] > threshold) == above for at, above, threshold in conditions])
    )


class Miner:
    """Searches a table of windows for patterns. Sets of rows are bits, so a conjunction is a bitwise and."""

    def __init__(self, table: Matrix, longest: int) -> None:
        self.table, self.longest = np.asfortranarray(table), longest
        self.distinct = [np.unique(column) for column in self.table.T]
        self._shared: dict[tuple[int, float], Bits] = {}

    def unique_pattern(self, own: Mask | slice, least: int) -> list[Condition]:
        """The conjunction that covers the most `own` rows, at least `least`, and no other."""
        rows = self.table[own]
        items = self._items(rows, least)
        if not items:
            return []
        theirs = np.ones(len(self.table), bool)
        theirs[own] = False
        mine, others = _bits(_each_holds(rows, items)), _bits(theirs)
        everyone = np.empty((len(items), len(others)), np.uint64)
        for bits, (feature, above, threshold) in zip(everyone, items, strict=True):
            np.bitwise_xor(
                self._above(feature, threshold), np.uint64(0) if above else ~np.uint64(0), out=bits
            )
        best: list[int] = []
        beam: list[list[int]] = [[]]
        for length in range(1, self.longest + 1):
            kept = np.array([np.bitwise_and.reduce(mine[chosen]) for chosen in beam])
            hits = np.bitwise_count(kept[:, None] & mine).sum(axis=2, dtype=np.int64)
            intruders = np.array([np.bitwise_and.reduce(everyone[chosen]) & others for chosen in beam])
            misses = _misses(everyone, intruders, hits, least, _BEAM if length < self.longest else 0)
            unique = np.where(misses == 0, hits, 0)
            if unique.max() >= least:
                parent, item = np.unravel_index(unique.argmax(), unique.shape)
                best, least = [*beam[parent], int(item)], int(unique.max()) + 1
            promise = np.where((hits >= least) & (misses > 0), hits**_PROMISE / (hits + misses).clip(1), 0)
            places = np.flatnonzero(promise)
            places = places[np.argsort(-promise.flat[places], kind="stable")[:_BEAM]]
            if not (beam := [[*beam[at // len(items)], int(at % len(items))] for at in places]):
                break
        return [items[item] for item in best]

    def _items(self, rows: Matrix, least: int) -> list[Condition]:
        """Conditions worth trying: cuts just around the quantiles of the person's own values."""
        items: list[Condition] = []
        quantiles = np.quantile(rows, _QUANTILES, axis=0, method="nearest")
        for feature, values in enumerate(self.distinct):
            for place in sorted(set(values.searchsorted(quantiles[:, feature]).tolist())):
                if place > 0:
                    items.append((feature, True, _printable(values[place - 1])))
                if place < len(values) - 1:
                    items.append((feature, False, _printable(values[place])))
        return list(compress(items, _each_holds(rows, items).sum(axis=1) >= least)) if items else []

    def _above(self, feature: int, threshold: float) -> Bits:
        """A feature with few values, such as a count of sessions, has the same cuts for everybody."""
        if (bits := self._shared.get((feature, threshold))) is None:
            bits = _bits(self.table[:, feature] > threshold)
            if len(self.distinct[feature]) <= _FEW_VALUES:
                self._shared[feature, threshold] = bits
        return bits


def _each_holds(rows: Matrix, items: list[Condition]) -> Mask:
    """Conditions × rows."""
    features, above, thresholds = (np.array(part) for part in zip(*items, strict=True))
    return np.asarray((rows.T[features] > thresholds[:, None]) == above[:, None])


def _bits(rows: Mask) -> Bits:
    packed = np.packbits(rows, axis=-1)
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8)), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


@compiled
def _misses(items: Bits, intruders: Bits, hits: Integers, least: int, wanted: int) -> Integers:
    """For each conjunction with each item added, the other people's rows that it still covers.

    It is -1 for those that cannot matter. A unique one must have `least` hits, and any other must beat that
    one's hits and be among the `wanted` most promising.
    """
    misses, leading = np.full(hits.shape, -1), np.zeros(wanted)
    occupied = [np.flatnonzero(rows) for rows in intruders]
    for parent, words in enumerate(occupied):
        for item, own in enumerate(hits[parent]):
            if own >= least and _common(items[item], intruders[parent], words, 0.0) == 0:
                misses[parent, item], least = 0, own + 1
    for parent, words in enumerate(occupied):
        for item, own in enumerate(hits[parent]):
            if own >= least and wanted:
                weight, last = own**_PROMISE, leading.argmin()
                most = weight / max(leading[last], 1e-12) - own + 1
                count = _common(items[item], intruders[parent], words, most)
                if count <= most:
                    misses[parent, item] = count
                    leading[last] = max(leading[last], weight / (own + count))
    return misses


@inner
def _common(first: Bits, second: Bits, words: Integers, most: float) -> int:
    """How many rows two sets share in these words, or any number above `most` once it is passed."""
    count = 0
    for word in words:
        shared = first[word] & second[word]
        while shared:  # LLVM knows this loop, and counts the bits in one instruction
            shared &= shared - np.uint64(1)
            count += 1
        if count > most:
            break
    return count


def _printable(value: float) -> float:
    """The threshold as `in_words` shows it, so that the pattern printed is the pattern tested."""
    return float(f"{value:.7g}")
