"""A linear support-vector machine for each label against the rest: `LinearSVC`'s problem, for many labels.

The solver is dual coordinate descent (Hsieh and others, 2008), as in liblinear. liblinear goes through the
table once for each label, and its threads share one random generator. Here a pass serves a block of labels,
whose weights for a feature lie side by side, so the arithmetic is done many labels at a time.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clickprint.arrays import Integers
from clickprint.compiling import wide
from clickprint.cores import in_threads

Floats = NDArray[np.floating]

_BLOCK = 128
_LANES = 16
_MOST_PASSES = 1000


def one_against_rest(
    vectors: sparse.csr_array,
    labels: Integers,
    *,
    costs: Floats,
    tolerance: float,
    intercept_scale: float = 1.0,
    seed: int = 0,
    jobs: int | None = 1,
) -> tuple[Floats, Floats]:
    """Features × labels, and each label's intercept. Labels count from 0, and ``costs`` are each row's C."""
    # The intercept is the weight of one more feature, which every row has.
    constant = sparse.csr_array(np.full((len(labels), 1), intercept_scale, np.float32))
    table = sparse.hstack([vectors, constant], "csr", np.float32)
    slack = (0.5 / costs).astype(np.float32)
    blocks = np.array_split(np.arange(labels.max() + 1), labels.max() // _BLOCK + 1)
    tasks = [(table, labels - block[0], len(block), slack, tolerance, seed) for block in blocks]
    weights = np.hstack(in_threads(_fit_block, tasks, jobs))
    return weights[:-1], weights[-1] * intercept_scale


def _fit_block(
    table: sparse.csr_array, labels: Integers, count: int, slack: Floats, tolerance: float, seed: int
) -> Floats:
    width = -(-count // _LANES) * _LANES
    weights, duals = (np.zeros((size, width), np.float32) for size in table.shape[::-1])
    rows = table.indptr.astype(np.int64), table.indices.astype(np.uint32), table.data
    labels, random = labels.astype(np.int32), np.random.default_rng(seed)
    for _ in range(_MOST_PASSES):
        if (
            _descend(*rows, labels, slack, random.permutation(len(labels)), weights, duals)[:count].max()
            < tolerance
        ):
            break
    return weights[:, :count]


@wide
def _descend(
    bounds: Integers,
    features: Integers,
    values: Floats,
    labels: Integers,
    slack: Floats,
    order: Integers,
    weights: Floats,
    duals: Floats,
) -> Floats:
    """One pass, which changes ``weights`` and ``duals``. Returns the steepest slope met for each label."""
    width, one = weights.shape[1], np.float32(1)
    margins, steps, steepest = np.zeros((3, width), np.float32)
    for row in order:
        first, end = bounds[row], bounds[row + 1]
        margins[:] = 0
        fours = end - (end - first) % 4
        for at in range(first, fours, 4):
            f, g, h, i = features[at], features[at + 1], features[at + 2], features[at + 3]
            a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
            for k in range(width):
                margins[k] += a * weights[f, k] + b * weights[g, k] + c * weights[h, k] + d * weights[i, k]
        for at in range(fours, end):
            f, a = features[at], values[at]
            for k in range(width):
                margins[k] += a * weights[f, k]

        label, own_slack, moved = labels[row], slack[row], 0
        curvature = own_slack
        for value in values[first:end]:
            curvature += value * value
        for k in range(width):
            side = one if k == label else -one
            change = max((one - side * margins[k] - own_slack * duals[row, k]) / curvature, -duals[row, k])
            duals[row, k] += change
            steps[k] = side * change
            steepest[k] = max(steepest[k], abs(change) * curvature)
            moved += change != 0
        if moved:
            for at in range(first, end):
                f, a = features[at], values[at]
                for k in range(width):
                    weights[f, k] += a * steps[k]
    return steepest
