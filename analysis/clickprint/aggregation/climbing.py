"""Running a strategy over a trial, and its controls, on every core."""

from clickprint.aggregation.goodness import Level, score
from clickprint.aggregation.pool import Indices
from clickprint.aggregation.settings import Settings
from clickprint.aggregation.strategies import Curve, find_level
from clickprint.aggregation.trials import Trial
from clickprint.cores import in_parallel


def climb(
    trial: Trial, settings: Settings, groups: Indices | None = None, *, resample: bool = True
) -> tuple[int | None, dict[int, Level]]:
    """The level that the settings' strategy finds, and every level that it tested, in order."""
    tested: dict[int, Level] = {}

    def evaluate(levels: list[int]) -> list[float]:
        # A lone level spreads its folds over the cores instead.
        tasks = [(level, groups, settings.jobs if len(levels) == 1 else 1) for level in levels]
        for level, outcome in zip(levels, in_parallel(trial.outcome, tasks, settings.jobs), strict=True):
            tested[level] = score(outcome, settings, resample=resample)
        return [tested[level].goodness for level in levels]

    curve = Curve(evaluate, settings.threshold)
    return find_level(curve, trial.highest, settings.strategy, noisy=settings.forward), tested


def control_goodness(
    controls: list[Trial], levels: list[int], settings: Settings, groups: Indices | None = None
) -> dict[int, float]:
    """The mean goodness of the controls at each level."""
    # Low levels have the most windows and the largest trees, so they start first.
    tasks = [(control, level, groups) for level in sorted(levels) for control in controls]
    means = dict.fromkeys(levels, 0.0)
    for (_, level, _), outcome in zip(tasks, in_parallel(Trial.outcome, tasks, settings.jobs), strict=True):
        means[level] += score(outcome, settings, resample=False).goodness / len(controls)
    return means


def shown_level(agg: int | None, tested: dict[int, Level]) -> int:
    """The level found or, failing that, the lowest of the best."""
    return agg or max(sorted(tested), key=lambda level: tested[level].goodness)
