"""Conditional logistic regression: one weight for each measure, shared by all the candidates."""

import numpy as np

from clickprint.arrays import Integers
from clickprint.attribution.browsing import Floats

_STEPS = 30
_TOLERANCE = 1e-6


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return np.asarray(shifted)


def log_loss(scores: Floats, truth: Integers) -> float:
    """The summed negative log-probability of the true column of each row."""
    return -float(log_softmax(scores)[np.arange(len(truth)), truth].sum())


def fit_logit(measures: Floats, truth: Integers, *, penalty: float, prior: Floats | None = None) -> Floats:
    """The weights under which ``measures @ weights`` best picks the truth, by damped Newton steps.

    ``measures`` is cases × candidates × measures. ``penalty`` draws the weights towards ``prior``, on a scale
    where each measure varies by 1 among the candidates.
    """
    cases, _, count = measures.shape
    prior = np.zeros(count) if prior is None else prior
    if not cases:
        return prior
    measures = measures - measures.mean(axis=1, keepdims=True)
    spread = np.sqrt((measures**2).mean(axis=(0, 1), dtype=np.float64))
    spread[spread < _TOLERANCE] = 1
    measures = measures / spread
    flat, centre = measures.reshape(-1, count), prior * spread

    def loss(weights: Floats) -> float:
        return log_loss(measures @ weights, truth) + penalty / 2 * float(((weights - centre) ** 2).sum())

    weights, best = centre, loss(centre)
    for _ in range(_STEPS):
        chances = np.exp(log_softmax(measures @ weights))
        expected = np.einsum("nc,ncm->nm", chances, measures)
        slope = (expected - measures[np.arange(cases), truth]).sum(axis=0) + penalty * (weights - centre)
        curvature = flat.T @ (flat * chances.reshape(-1, 1)) - expected.T @ expected
        step = np.linalg.solve(curvature + penalty * np.eye(count), slope)
        if step @ slope < _TOLERANCE * cases:
            break
        while (tried := loss(weights - step)) > best:
            step /= 2
        weights, best = weights - step, tried
    return np.asarray(weights / spread)
