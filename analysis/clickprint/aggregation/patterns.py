"""The pattern-based approach (Section 2.1): conjunctions that hold for one person and no others."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clickprint.aggregation.features import Matrix
from clickprint.aggregation.findings import Findings
from clickprint.aggregation.rules import Condition, in_words
from clickprint.aggregation.trials import FeatureTrial
from clickprint.cores import in_parallel

LONGEST = 3
LEAST_COVER = 0.1
_BEAM = 30
_QUANTILES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)


def holds(table: Matrix, conditions: list[Condition]) -> NDArray[np.bool_]:
    return np.asarray(
        np.all([(table[:, at] > threshold) == above for at, above, threshold in conditions], axis=0)
    )


class Miner:
    """Searches a table of windows for patterns. Sets of rows are bits, so a conjunction is a bitwise and."""

    def __init__(self, table: Matrix) -> None:
        self.table = np.asfortranarray(table)
        self.distinct = [np.unique(column) for column in self.table.T]

    def unique_pattern(self, own: NDArray[np.bool_], least: int) -> list[Condition]:
        """By beam search, the conjunction that covers the most `own` rows, at least `least`, and no other."""
        items = self._items(own)
        if not items:
            return []
        bits, mine = np.array([_bits(holds(self.table, [item])) for item in items]).T.copy(), _bits(own)
        best: list[int] = []
        beam: list[list[int]] = [[]]
        for _ in range(LONGEST):
            covered = [np.bitwise_and.reduce(bits[:, chosen], axis=1) for chosen in beam]
            hits = np.array([_overlaps(bits, rows & mine) for rows in covered])
            misses = np.array([_overlaps(bits, rows & ~mine) for rows in covered])
            unique = np.where(misses == 0, hits, 0)
            if unique.max() >= least:
                parent, item = np.unravel_index(unique.argmax(), unique.shape)
                best, least = [*beam[parent], int(item)], unique.max() + 1
            promise = np.where(hits >= least, hits**1.5 / np.maximum(hits + misses, 1), 0)
            places = np.argsort(-promise, axis=None, kind="stable")[:_BEAM]
            beam = [[*beam[at // len(items)], int(at % len(items))] for at in places if promise.flat[at] > 0]
            if not beam:
                break
        return [items[item] for item in best]

    def _items(self, own: NDArray[np.bool_]) -> list[Condition]:
        """Conditions worth trying: cuts just around the quantiles of the person's own values."""
        items: list[Condition] = []
        quantiles = np.quantile(self.table[own], _QUANTILES, axis=0, method="nearest")
        for feature, values in enumerate(self.distinct):
            for place in sorted(set(values.searchsorted(quantiles[:, feature]).tolist())):
                if place > 0:
                    items.append((feature, True, _printable(values[place - 1])))
                if place < len(values) - 1:
                    items.append((feature, False, _printable(values[place])))
        return items


def _bits(rows: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(np.append(rows, np.zeros(-len(rows) % 64, dtype=bool))).view(np.uint64)


def _overlaps(bits: NDArray[np.uint64], rows: NDArray[np.uint64]) -> NDArray[np.int64]:
    """How many of these rows each column of `bits` holds."""
    words = np.flatnonzero(rows)
    return np.asarray(np.bitwise_count(bits[words] & rows[words, None]).sum(axis=0, dtype=np.int64))


def _printable(value: float) -> float:
    """The threshold as `in_words` shows it, so that the pattern printed is the pattern tested."""
    return float(f"{value:.7g}")


class Patterns(Findings):
    """`patterns` has a row per person: their unique pattern, if any, and whether it stayed unique later."""

    title = "Patterns that hold for one person"
    shares = ("covers", "later_covers")

    def __init__(self, trial: FeatureTrial, shuffled: FeatureTrial, level: int) -> None:
        self.patterns = _mine(trial, level)
        control = _mine(shuffled, level)
        found, lasting = int(self.patterns["pattern"].count()), int(self.patterns["lasts"].sum())
        self.figures = {
            "agg": level,
            "found": found,
            "lasting": lasting,
            "shuffled_found": int(control["pattern"].count()),
            "shuffled_lasting": int(control["lasts"].sum()),
        }
        self.verdict = (
            f"On windows of {trial.settings.units(level)}, {found:,} of {len(trial.people):,} people have a "
            f"pattern that fits their earlier browsing and nobody else's. For {lasting:,} it recurs later "
            f"and still fits nobody else. With owners shuffled, {self.figures['shuffled_found']:,} have one "
            f"and {self.figures['shuffled_lasting']:,} last."
        )
        self.cautions = []
        self.method = (
            f"A pattern has up to {LONGEST} conditions. It must cover {LEAST_COVER:.0%} of its person's "
            "windows, and more than one session can account for. later_others counts other people's later "
            "windows that it fits."
        )
        self.tables = {"patterns": self.patterns}


def _mine(trial: FeatureTrial, level: int) -> pd.DataFrame:
    table, labels = trial.training_windows(level)
    starts = trial.test_starts(level)
    later, owners = trial.features.windows(trial.rows, starts, level), trial.owners[starts]
    tasks = [
        (labels == person, max(level + 1, int(np.ceil(windows * LEAST_COVER))))
        for person, windows in enumerate(np.bincount(labels))
    ]
    rows = []
    for person, pattern in enumerate(in_parallel(Miner(table).unique_pattern, tasks, trial.settings.jobs)):
        row: dict[str, Any] = {"participant": trial.people[person], "lasts": False}
        if pattern:
            fits, own = holds(later, pattern), owners == person
            row |= {
                "covers": holds(table[labels == person], pattern).mean(),
                "later_covers": fits[own].mean(),
                "later_others": fits[~own].sum(),
                "lasts": bool(fits[own].any() and not fits[~own].any()),
                "pattern": in_words(pattern, trial.features.names),
            }
        rows.append(row)
    columns = ["participant", "covers", "later_covers", "later_others", "lasts", "pattern"]
    return pd.DataFrame(rows, columns=columns).astype({"later_others": "Int64"})
