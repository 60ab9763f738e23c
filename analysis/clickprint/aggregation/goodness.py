"""How good an outcome is, how good guessing would be, and how much that varies with the people drawn."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from clickprint.aggregation.features import Matrix
from clickprint.aggregation.pool import Indices
from clickprint.aggregation.settings import Settings
from clickprint.aggregation.trials import Outcome
from clickprint.errors import InputError
from clickprint.evaluation import resampled_means

Metric = Callable[..., float]

_METRIC_RESAMPLES = 100


@dataclass(frozen=True)
class Level:
    """The figures for one level. `resampled` holds the goodness of the same resamplings at every level."""

    accuracy: float
    goodness: float
    chance: float
    windows: int
    by_person: Matrix
    resampled: Matrix


def score(outcome: Outcome, settings: Settings, *, resample: bool = True) -> Level:
    owners = outcome.owners
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    priors = np.add.reduceat(outcome.weights, firsts)
    right = np.add.reduceat(outcome.truth == outcome.predicted, firsts, dtype=np.intp)
    by_person = right / np.diff(firsts, append=len(owners))
    # Rounding keeps a perfect score from falling a bit short of a threshold of 1.
    accuracy = round(float(by_person @ priors), 12)
    shares = np.bincount(outcome.truth, outcome.weights)
    resampled = np.empty(0)
    if settings.goodness == "accuracy":
        goodness, chance = accuracy, round(float(shares.max()), 12)
        if resample:
            resampled = resampled_means(by_person, priors, settings.seed).round(12)
    else:
        apply = partial(_apply, _metric(settings.goodness), outcome)
        goodness = apply(slice(None), outcome.predicted)
        chance = apply(slice(None), np.full_like(outcome.truth, shares.argmax()))
        if not np.isfinite([goodness, chance]).all():
            raise InputError("The goodness function gave no finite number. Make it give one for any labels.")
        if resample:
            rows = np.split(np.arange(len(owners)), firsts[1:])
            draws = np.random.default_rng(settings.seed).choice(len(firsts), (_METRIC_RESAMPLES, len(firsts)))
            samples = (np.concatenate([rows[person] for person in draw]) for draw in draws)
            # A resampling lacks some people, which scikit-learn's metrics warn about.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                resampled = np.array([apply(sample, outcome.predicted) for sample in samples])
            # Some measures are undefined where one person was drawn every time.
            resampled[~np.isfinite(resampled)] = goodness
    return Level(accuracy, goodness, chance, len(owners), by_person, resampled)


def _metric(goodness: str | Metric) -> Metric:
    if callable(goodness):
        return goodness
    return _balanced_accuracy if goodness == "balanced" else _f_measure


def _balanced_accuracy(truth: Indices, predicted: Indices) -> float:
    cases = np.bincount(truth)
    wrong = np.bincount(truth[truth != predicted], minlength=len(cases))
    return float(1 - (wrong[cases > 0] / cases[cases > 0]).mean())


def _f_measure(truth: Indices, predicted: Indices, sample_weight: Matrix) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(truth, predicted, average="weighted", sample_weight=sample_weight, zero_division=0))


def _apply(metric: Metric, outcome: Outcome, rows: Indices | slice, predicted: Indices) -> float:
    weighted = "sample_weight" in inspect.signature(metric).parameters
    options = {"sample_weight": outcome.weights[rows]} if weighted else {}
    value = float(metric(outcome.truth[rows], predicted[rows], **options))
    return round(value, 12)
