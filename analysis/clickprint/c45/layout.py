"""How the compiled loops lay out their data, and how they are compiled.

Every feature is sorted once. A node owns a *block* of 64-bit words: for each feature a header (feature and
length) and then an entry (rank, class and row) for each of the node's rows, largest value first. Rows at the
feature's smallest value are left out, since no cut falls among them, and so a sparse table stays sparse.
Splitting a node divides its block without sorting again.
"""

import numpy as np
from numpy.typing import NDArray

from clickprint.compiling import compiled

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

ROW_BITS, CLASS_BITS = 23, 17
RANK_SHIFT = ROW_BITS + CLASS_BITS
ROW_MASK, CLASS_MASK = (1 << ROW_BITS) - 1, (1 << CLASS_BITS) - 1

LEAF = -1
FEATURE, LEFT, RIGHT, FIRST, END = range(5)
"""The columns of the table of nodes. A node's training rows are `rows[first:end]`."""


@compiled
def lay_out(bounds: Integers, rows: Integers, values: Floats, labels: Integers) -> Integers:
    """The root's block, from each feature's rows and values in descending order. A rank indexes `values`."""
    block = np.empty(len(rows) + len(bounds), np.int64)
    at = 0
    for feature in range(len(bounds) - 1):
        first, end = bounds[feature], bounds[feature + 1]
        if end > first:
            block[at] = feature << ROW_BITS | (end - first)
            at += 1
            rank = 0
            for place in range(first, end):
                if values[place] != values[first + rank]:
                    rank = place - first
                block[at] = rank << RANK_SHIFT | labels[rows[place]] << ROW_BITS | rows[place]
                at += 1
    return block[:at]
