"""Continuous verification: evidence about a claimed owner at every visit, added up by Page's CUSUM test."""

import numpy as np

from clickprint.arrays import Mask
from clickprint.attribution.browsing import Browsing, Floats

WINDOW = 10
THRESHOLDS = np.geomspace(4, 400, 41)
_MOST_SUPPORT = 3.0
"""No one window counts for more than this, in log-odds, so that one odd page raises no alarm."""


def windows(browsing: Browsing, most: int | None = None) -> Browsing:
    """For each of the first visits, a session of the last few visits up to it. Nothing later is in it."""
    rows = np.arange(len(browsing.visits))[:most]
    starts = np.maximum(rows - WINDOW + 1, browsing.starts[browsing.session[rows]])
    return browsing.spans(starts, rows + 1 - starts)


def support(log_chances: Floats, claimed: int) -> Floats:
    """The log-odds of the claimed person against an average other, for each window."""
    chances = np.exp(log_chances)
    chances[:, claimed] = 0
    others = chances.sum(axis=1).clip(np.finfo(chances.dtype).tiny) / (chances.shape[1] - 1)
    odds = log_chances[:, claimed] - np.log(others)
    return np.asarray(odds.clip(-_MOST_SUPPORT, _MOST_SUPPORT), np.float64)


def alarms(supports: Floats, thresholds: Floats) -> tuple[Floats, Mask]:
    """Visits × thresholds: the suspicion so far, and whether it raises an alarm and so starts anew."""
    suspicion = np.zeros((len(supports), len(thresholds)))
    running = np.zeros(len(thresholds))
    for row, value in enumerate(supports):
        suspicion[row] = running = np.maximum(running * (running < thresholds) - value, 0)
    return suspicion, suspicion >= thresholds
