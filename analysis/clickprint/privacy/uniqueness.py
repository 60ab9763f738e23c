"""Two ways in which browsing picks a person out: their top sites, and a few known visits."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clickprint.arrays import Integers
from clickprint.privacy.trace import Trace, merge_columns

MOST_KNOWN = 5
TRIALS = 2000
_WEEK = 7 * 86_400


def top_sites(visits: sparse.csr_array, most: int, seed: int = 0) -> Integers:
    """Each row's most visited columns, padded with -1. Ties go by one random order, the same for all."""
    counts = visits.tocoo()
    tie_break = np.random.default_rng(seed).permutation(counts.shape[1])
    order = np.lexsort((tie_break[counts.col], -counts.data, counts.row))
    people, sites = counts.row[order], counts.col[order]
    rank = np.arange(len(people)) - np.searchsorted(people, people)
    top = np.full((counts.shape[0], most), -1)
    leading = rank < most
    top[people[leading], rank[leading]] = sites[leading]
    return top


def unique_by_top_sites(trace: Trace, sites: Integers, seed: int = 0) -> list[float]:
    """The share of people whose 1 to 5 most visited sites, in any order, are nobody else's.

    ``sites`` has a code for each place.
    """
    top = top_sites(merge_columns(trace.counts, sites), MOST_KNOWN, seed)
    return [
        float((~pd.DataFrame(np.sort(top[:, :size])).duplicated(keep=False)).mean())
        for size in range(1, MOST_KNOWN + 1)
    ]


def draw_visits(trace: Trace, seed: int = 0) -> Integers:
    """For each trial, the rows of 5 random visits of one person. Somebody with fewer repeats theirs."""
    rng = np.random.default_rng(seed)
    targets = np.resize(rng.permutation(trace.people), TRIALS)
    sizes = np.diff(trace.bounds)[targets]
    counts = sizes.clip(max=MOST_KNOWN)
    chosen = np.concatenate([rng.choice(*pair, False) for pair in zip(sizes, counts, strict=True)])
    places = (counts.cumsum() - counts)[:, None] + np.arange(MOST_KNOWN) % counts[:, None]
    return np.asarray(trace.bounds[targets, None] + chosen[places])


def singled_out(
    trace: Trace, drawn: Integers, sites: Integers, precision: int | None, shifted: bool
) -> list[float]:
    """How often the first 1 to 5 of a trial's ``drawn`` visits fit their person alone.

    Each visit is known by its site and, unless ``precision`` is None, its local time to that many seconds.
    Where dates are ``shifted``, a person fits if any one shift by whole weeks lines all the visits up.
    """

    def keys_and_weeks(rows: slice | Integers) -> tuple[Integers, Integers]:
        site, second = sites[trace.place[rows]].astype(np.int64), trace.second[rows].astype(np.int64)
        if precision is None:
            return site, np.zeros_like(site)
        week, second = np.divmod(second, _WEEK)
        return site * _WEEK + second // precision, week

    keys, weeks = keys_and_weeks(drawn)
    wanted = pd.Index(np.unique(keys))
    parts = []
    for rows, owners in trace.blocks():
        key, week = keys_and_weeks(rows)
        found = wanted.get_indexer(pd.Index(key))
        hit = found >= 0
        parts.append(pd.unique(_packed(found[hit], owners[hit], week[hit])))
    index = np.concatenate(parts)
    index.sort()
    slots = wanted.get_indexer(pd.Index(keys.ravel())).reshape(keys.shape)
    firsts, ends = (np.searchsorted(index, _packed(slot, 0, 0)) for slot in (slots, slots + 1))

    alone = np.zeros(MOST_KNOWN)
    # In a small study, many trials are the same.
    columns = (map(tuple, np.asarray(each).tolist()) for each in (slots, weeks, firsts, ends))
    trials = Counter(zip(*columns, strict=True))
    for (slot, week, first, end), count in trials.items():
        # A candidate is a person and a shift: adding a slot and a week to it gives an entry of the index.
        candidates = index[first[0] : end[0]] - _packed(slot[0], 0, week[0])
        if not shifted:
            candidates = candidates[candidates % (1 << _WEEK_BITS) == 0]
        for known in range(MOST_KNOWN):
            if known:
                entries, sought = (
                    index[first[known] : end[known]],
                    candidates + _packed(slot[known], 0, week[known]),
                )
                candidates = candidates[entries.take(entries.searchsorted(sought), mode="clip") == sought]
            if _person(candidates[0]) == _person(candidates[-1]):
                alone[known:] += count
                break
    return [float(share) for share in alone / TRIALS]


_WEEK_BITS = 15  # room for the difference of any two weeks between 1970 and 2106, of either sign
_PERSON_BITS = 32


def _packed(slot: Any, person: Any, week: Any) -> Any:
    return (slot << (_PERSON_BITS + _WEEK_BITS)) + (person << _WEEK_BITS) + week


def _person(candidate: int) -> int:
    return (int(candidate) + (1 << (_WEEK_BITS - 1))) >> _WEEK_BITS
