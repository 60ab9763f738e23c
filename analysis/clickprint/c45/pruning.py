"""Pruning a C4.5 tree and applying it: the compiled inner loops.

A leaf's error is estimated pessimistically, as the upper confidence limit of its training error. From the
leaves up, a subtree gives way to a leaf, or to its larger branch, where that is estimated to do no worse.
`data` has a row per case and a column for each value of the nodes' FEATURE.
"""

import math

import numpy as np
from numpy import uint64

from clickprint.c45.layout import (
    CLASS_BITS,
    CLASS_MASK,
    END,
    FEATURE,
    FIRST,
    LEAF,
    LEFT,
    RIGHT,
    Floats,
    Integers,
)
from clickprint.compiling import compiled, inner

_SIMPLER_TREE_ALLOWANCE = 0.1


@inner
def estimated_errors(cases: int, errors: int, limit: tuple[float, float]) -> float:
    """The errors expected of a leaf: exact where it makes none, else by the normal approximation."""
    confidence, deviate = limit
    if cases == 0:
        return 0.0
    if errors == 0:
        return float(cases * (1 - confidence ** (1 / cases)))
    rate, square = (errors + 0.5) / cases, deviate * deviate / cases
    spread = math.sqrt(square * (rate - rate * rate + square / 4))
    return cases * (rate + square / 2 + spread) / (1 + square)


@inner
def descend(
    nodes: Integers,
    thresholds: Floats,
    data: Floats,
    rows: Integers,
    start: int,
    leaves: Integers,
    active: Integers,
) -> None:
    """Fill `leaves` with the leaf that each row reaches from `start`. `active` is scratch.

    All rows step down together, so the processor works on many at once where one alone would wait on memory.
    """
    for index in range(len(rows)):
        leaves[index], active[index] = start, index
    remaining = len(rows) if nodes[start, FEATURE] != LEAF else 0
    while remaining:
        stepping, remaining = remaining, 0
        for place in range(stepping):
            case = uint64(active[place])
            node = uint64(leaves[case])
            above = data[uint64(rows[case]), uint64(nodes[node, FEATURE])] > thresholds[node]
            leaves[case] = child = nodes[node, LEFT + above]
            active[uint64(remaining)] = case
            remaining += nodes[uint64(child), FEATURE] != LEAF


@inner
def _majority(rows: Integers, labels: Integers, counts: Integers) -> tuple[int, int]:
    """The commonest class among these rows, the first of equals, and its count."""
    best = 0
    for index in range(len(rows)):
        label = labels[uint64(rows[index])]
        counts[uint64(label)] += 1
        best = max(best, counts[uint64(label)] << CLASS_BITS | CLASS_MASK - label)
    for index in range(len(rows)):
        counts[uint64(labels[uint64(rows[index])])] = 0
    return CLASS_MASK - (best & CLASS_MASK) if best else 0, best >> CLASS_BITS


@inner
def _share_out(nodes: Integers, thresholds: Floats, data: Floats, rows: Integers, node: int) -> None:
    """Divide a node's rows between its children, after a raised branch has received its sibling's."""
    middle = nodes[node, FIRST]
    for index in range(nodes[node, FIRST], nodes[node, END]):
        if data[rows[index], nodes[node, FEATURE]] <= thresholds[node]:
            rows[index], rows[middle] = rows[middle], rows[index]
            middle += 1
    left, right = nodes[node, LEFT], nodes[node, RIGHT]
    nodes[left, FIRST], nodes[left, END] = nodes[node, FIRST], middle
    nodes[right, FIRST], nodes[right, END] = middle, nodes[node, END]


@compiled
def label_nodes(nodes: Integers, rows: Integers, labels: Integers, classes: int) -> tuple[Integers, Integers]:
    """Each node's class and training errors. Subtrees that correct none of those errors become leaves."""
    winners, errors, below = (
        np.empty(len(nodes), np.int64),
        np.empty(len(nodes), np.int64),
        np.empty(len(nodes)),
    )
    counts = np.zeros(classes, np.int64)
    for node in range(len(nodes) - 1, -1, -1):
        own = rows[nodes[node, FIRST] : nodes[node, END]]
        winners[node], most = _majority(own, labels, counts)
        errors[node] = below[node] = len(own) - most
        if nodes[node, FEATURE] != LEAF:
            below[node] = below[nodes[node, LEFT]] + below[nodes[node, RIGHT]]
            if below[node] >= errors[node]:
                nodes[node, FEATURE] = LEAF
    return winners, errors


@inner
def _added_errors(
    nodes: Integers,
    rows: Integers,
    labels: Integers,
    guests: Integers,
    state: tuple[Integers, Integers, Floats],
    limit: tuple[float, float],
    counts: Integers,
    work: Integers,
) -> float:
    """How much a branch's estimate grows with its sibling's rows, whose leaves are in `work[0]`."""
    winners, errors, estimates = state
    leaves, reached, earlier, latest, arrived, agreeing, together = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
        work[6],
    )
    touched = 0
    for index in range(len(guests)):
        leaf = uint64(leaves[index])
        reached[uint64(touched)] = leaf
        touched += arrived[leaf] == 0
        earlier[index], latest[leaf] = latest[leaf], index
        arrived[leaf] += 1
        agreeing[leaf] += labels[uint64(guests[index])] == winners[leaf]
    added = 0.0
    for place in range(touched):
        leaf = uint64(reached[place])
        own = nodes[leaf, END] - nodes[leaf, FIRST]
        cases, most = own + arrived[leaf], own - errors[leaf] + agreeing[leaf]
        # The leaf's class needs a recount only where the others together outnumber it.
        if 2 * most < cases:
            for index in range(own):
                together[index] = rows[uint64(nodes[leaf, FIRST] + index)]
            guest = latest[leaf]
            for index in range(own, cases):
                together[uint64(index)], guest = guests[uint64(guest)], earlier[uint64(guest)]
            most = _majority(together[:cases], labels, counts)[1]
        added += estimated_errors(cases, cases - most, limit) - estimates[leaf]
        arrived[leaf], agreeing[leaf] = 0, 0
    return added


@compiled
def prune(
    nodes: Integers,
    thresholds: Floats,
    data: Floats,
    rows: Integers,
    labels: Integers,
    classes: int,
    winners: Integers,
    errors: Integers,
    limit: tuple[float, float],
) -> None:
    """Prune in place, keeping each node's rows, class and errors current."""
    estimates, counts = np.empty(len(nodes)), np.zeros(classes, np.int64)
    work = np.zeros((7, max(len(nodes), len(rows))), np.int64)
    stale, opened = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    path, depth = np.zeros(len(nodes) + 1, np.int64), 1
    while depth:
        node = path[depth - 1]
        first, end, left, right = nodes[node, FIRST], nodes[node, END], nodes[node, LEFT], nodes[node, RIGHT]
        if stale[node]:
            winners[node], most = _majority(rows[first:end], labels, counts)
            errors[node], stale[node] = end - first - most, 0
            if nodes[node, FEATURE] != LEAF:
                _share_out(nodes, thresholds, data, rows, node)
                stale[left], stale[right] = 1, 1
        if nodes[node, FEATURE] != LEAF and not opened[node]:
            opened[node], path[depth], path[depth + 1] = 1, left, right
            depth += 2
            continue
        opened[node] = 0
        as_leaf = estimates[node] = estimated_errors(end - first, errors[node], limit)
        if nodes[node, FEATURE] == LEAF:
            depth -= 1
            continue

        larger, smaller = (left, right) if 2 * (nodes[left, END] - first) > end - first else (right, left)
        guests = rows[nodes[smaller, FIRST] : nodes[smaller, END]]
        descend(nodes, thresholds, data, guests, larger, work[0], work[1])
        added = _added_errors(nodes, rows, labels, guests, (winners, errors, estimates), limit, counts, work)
        as_tree, as_branch = estimates[left] + estimates[right], estimates[larger] + added
        if as_leaf <= min(as_tree, as_branch) + _SIMPLER_TREE_ALLOWANCE:
            nodes[node, FEATURE] = LEAF
        elif as_branch <= as_tree + _SIMPLER_TREE_ALLOWANCE:
            nodes[node, FEATURE], thresholds[node] = nodes[larger, FEATURE], thresholds[larger]
            nodes[node, LEFT], nodes[node, RIGHT], stale[node] = nodes[larger, LEFT], nodes[larger, RIGHT], 1
        else:
            estimates[node] = as_tree
            depth -= 1
