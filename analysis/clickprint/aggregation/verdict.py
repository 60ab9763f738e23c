"""What a search's curve means, in sentences."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clickprint import simulation
from clickprint.aggregation.settings import Settings

if TYPE_CHECKING:
    from clickprint.aggregation.result import SearchResult

FURTHEST_PROJECTION = 10
"""A trend is followed to at most this many times the highest level."""
_FLAT = 0.03
"""A curve is flat if the upper half of the levels removes less than this share of the error."""
_WINDOWS_TO_LEARN = 10
FEW_WINDOWS = 20
LEAKING_CONTROL = 0.1


@dataclass(frozen=True)
class Shortfall:
    """Why no level passed ("chance", "levelled off", "data ran out" or "stopped"), and what it would take."""

    cause: str
    level: int | None = None
    sessions_per_person: int | None = None
    more_days: int | None = None


def projected_level(curve: pd.Series, threshold: float) -> int | None:
    """Where the upper part of a curve would pass, or None if it is flat or too far off.

    Independent evidence separates people by the square root of its amount, so the trend is a straight line
    from the square root of the level to the normal deviate of the accuracy.
    """
    highest = int(curve.index[-1])
    if curve.iloc[-1] >= threshold:
        return highest + 1
    if len(curve) < 2:
        return None
    upper, top = (curve.iloc[-max(int((curve.index >= highest / part).sum()), 2) :] for part in (3, 2))
    *deviates, goal = (NormalDist().inv_cdf(share) for share in np.clip([*upper, threshold], 0.001, 0.999))
    slope = np.polyfit(np.sqrt(upper.index.to_numpy(float)), deviates, 1)[0]
    late_gain = np.polyfit(top.index.to_numpy(float), top, 1)[0] * (highest - top.index[0])
    if slope <= 0 or late_gain < _FLAT * (1 - top.mean()):
        return None
    level = max(math.ceil((math.sqrt(highest) + (goal - deviates[-1]) / slope) ** 2), highest + 1)
    return level if level <= FURTHEST_PROJECTION * highest else None


def shortfall(result: "SearchResult") -> Shortfall:
    levels, pool = result.levels.set_index("agg"), result.pool
    curve = levels[result.goodness_column]
    # Single levels stray above chance by luck, so most of the curve must be clear of it.
    if len(levels) > 1 and (levels["low"] > levels["chance"]).mean() < 0.5 and curve.max() < result.threshold:
        return Shortfall("chance")
    if not result.settings.forward:
        # Near the shortest history cross-validation has too few windows to learn from, and the curve sags.
        curve = curve[(levels["windows"] >= _WINDOWS_TO_LEARN * len(pool.people)) | (levels.index == 1)]
    level = projected_level(curve, result.threshold)
    if level is None and len(curve) > 1:
        return Shortfall("levelled off")
    if not pool.limited_by_data:
        return Shortfall("stopped", level)
    level = max(level or 2 * pool.highest, pool.highest + 1)
    growth = level / pool.highest if result.settings.forward else 2 * level / pool.highest
    sessions, days = math.ceil(pool.median_sessions * growth), math.ceil(pool.median_days * (growth - 1))
    return Shortfall("data ran out", level, sessions, days)


def verdict(result: "SearchResult") -> str:
    settings, levels = result.settings, result.levels.set_index("agg")
    curve = levels[result.goodness_column]
    level = result.best_level
    row = levels.loc[level]
    figures = (
        f"{settings.measure} is {curve[level]:.1%} (95% interval {row['low']:.1%} to {row['high']:.1%}) on "
        f"{row['windows']:,.0f} test windows, against {row['chance']:.1%} by chance and "
        f"{row['shuffled']:.1%} with owners shuffled."
    )
    goal = settings.goal
    people = f"{len(result.pool.people):,} people"
    if result.shortfall is not None:
        return (
            f"No level is enough to tell these {people} apart at {goal}. At best, with "
            f"{settings.units(level)}, {figures} {_explain(result.shortfall, result)}"
        )
    if not result.evidence:
        rival = (
            "guessing the most active person" if row["chance"] >= result.threshold else "the shuffled control"
        )
        passes = max(row["chance"], row["shuffled"]) >= result.threshold
        return (
            f"This result is no evidence of clickprints: {goal} is reached with {settings.units(level)} "
            f"among {people}, but {rival} {'reaches it too' if passes else 'does about as well'}. "
            f"There, {figures}"
        )
    low, high = result.agg_interval
    interval = f"{low} to {high}" if high else f"{low or level} to beyond {levels.index[-1]}"
    claim = (
        f"{'is' if level == 1 else 'are'} enough to tell these {people} apart at {goal} in later browsing"
        if settings.forward
        else f"reach{'es' if level == 1 else ''} {goal} among {people} under cross-validation"
    )
    return f"{settings.units(level)} {claim} (95% interval {interval}). There, {figures}"


def _explain(shortfall: Shortfall, result: "SearchResult") -> str:
    settings, highest = result.settings, result.pool.highest
    if shortfall.cause == "chance":
        return (
            "The curve has levelled off within the margin of chance, so more such data is unlikely to help."
        )
    curve = result.levels[result.goodness_column]
    if shortfall.cause == "levelled off" and curve.max() >= result.threshold:
        return f"The curve has levelled off around {settings.goal}, and does not stay above it."
    if shortfall.cause == "levelled off":
        return (
            f"The curve has levelled off: on its trend even {settings.units(highest * FURTHEST_PROJECTION)} "
            "would fall short. That calls for other features, longer training or fewer people."
        )
    lucky = curve.iloc[-1] >= result.threshold
    outlook = "A pass at the highest level alone may be luck" if lucky else "The curve was still rising"
    if shortfall.level is None:
        return f"The search stopped at {settings.units(highest)}. Raise `max_level` to see a trend."
    if shortfall.cause == "stopped":
        return (
            f"{outlook}, and the search stopped at {settings.units(highest)}. "
            f"Raise `max_level` to about {shortfall.level:,} or more."
        )
    return (
        f"{outlook}, and the data ran out at {settings.units(highest)}. Roughly {shortfall.level:,} may do. "
        f"Testing that takes about {shortfall.sessions_per_person:,} sessions a person where there are now "
        f"{result.pool.median_sessions:,.0f}, or {shortfall.more_days:,} more "
        f"day{'s' * (shortfall.more_days != 1)} of browsing."
    )


def _protocol_cautions(settings: Settings) -> list[str]:
    if settings.forward:
        return []
    overlap = ", and trains on windows that overlap the test windows" if settings.features else ""
    return [
        f"Cross-validation mixes earlier and later browsing{overlap}, so these figures overstate what would "
        "hold later. The default, forward protocol measures that."
    ]


def table_cautions(searches: pd.DataFrame, settings: Settings) -> list[str]:
    """The cautions for many searches, given each one's `agg`, `shuffled` and `chance`."""
    found = _protocol_cautions(settings)
    rivals = searches.loc[searches["agg"].notna(), ["shuffled", "chance"]].max(axis=1)
    if empty := int((rivals >= settings.threshold).sum()):
        found.append(
            f"For {empty:,} of the {len(rivals):,} levels found, guessing or the shuffled control reaches "
            f"{settings.goal} too. There, the result is no evidence."
        )
    return found


def cautions(result: "SearchResult") -> list[str]:
    settings, pool = result.settings, result.pool
    found = _protocol_cautions(settings)
    leak = result.levels.nlargest(1, "shuffled").iloc[0]
    if found and leak["shuffled"] > leak["chance"] + LEAKING_CONTROL:
        found[0] += (
            " With owners shuffled there is nothing to find, yet cross-validation scores "
            f"{leak['shuffled']:.1%} at {settings.units(leak['agg'])}."
        )
    if result.agg and (separate := int((result.trial.counts // result.agg).sum())) < FEW_WINDOWS:
        found.append(
            f"Only {separate} of the test windows at that level are free of overlap, so it is rough."
        )
    if len(pool.left_out):
        reasons = "; ".join(
            f"{count:,} {_with(reason)}" for reason, count in pool.left_out.value_counts("reason").items()
        )
        found.append(f"Left out, of {len(pool.left_out) + len(pool.people):,} people: {reasons}.")
    if simulation.is_simulated(pool.training.visits):
        found.append(simulation.NOTICE)
    return found + pool.caveats


def _with(reason: object) -> str:
    return str(reason) if str(reason).startswith("not") else f"with {reason}"
