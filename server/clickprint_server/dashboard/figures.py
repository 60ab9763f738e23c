"""The figures of a participant's overview, all in their own local time."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import clickprint as cp
from clickprint.visits import time_by_day
from clickprint_consent.states import DAY
from clickprint_server import clock
from clickprint_server.dashboard.history import History
from clickprint_server.dashboard.kinds import with_kinds
from clickprint_server.web.charts import Column, ColumnChart, column_chart, day_label
from clickprint_server.web.formats import format_duration, format_round_duration

HOUR = 60 * clock.MINUTE
MONDAY = 4
"""The first Monday of 1970, as a day's number."""
TIMELINE_DAYS = 7

_TOP = 8
_MOST_PATHS = 10
_MOST_COLUMNS = 366
_LONGEST_TAIL = 30 * 60
"""Seconds of its last visit's dwell that a session is drawn with. Dwell can be gathered hours later."""
_TIME_STEPS = (5, 15, 60, 300, 900, 1800, 3600, 7200, 10800, 21600)


@dataclass(frozen=True)
class Rank:
    name: str
    seconds: float
    parts: list[tuple[str, float]]
    """Its time in each family, most first, as a share of all the time of the first in the list."""


@dataclass(frozen=True)
class Stretch:
    """A session, or its part on one side of midnight. ``left`` and ``width`` are shares of the day."""

    left: float
    width: float
    start: int
    end: int
    visits: int
    site: str
    family: str


@dataclass(frozen=True)
class Flow:
    source: str
    target: str
    count: int
    family: str
    outline: str
    """An SVG path in a box that is 100 wide, and 10 high for each row."""


class Figures:
    """The figures for the last ``days`` up to the latest visit, or for all of them. There must be a visit."""

    def __init__(self, history: History, days: int | None) -> None:
        visits = cp.sessionize(history.visits)
        first, last = int(visits["day"].min()), int(visits["day"].max())
        daily = time_by_day(history.events)
        numbers = daily["day"].to_numpy("datetime64[D]").astype(np.int64)
        last = int(numbers.max(initial=last))
        self.days = range(max(first, last + 1 - days) if days else first, last + 1)
        self.seconds = {
            int(day): float(spent)
            for day, spent in zip(numbers, daily["seconds"], strict=True)
            if day in self.days
        }
        self.visits = with_kinds(visits[visits["day"] >= self.days.start])

    @property
    def total_seconds(self) -> float:
        return sum(self.seconds.values())

    def distinct(self, column: str) -> int:
        return int(self.visits[column].nunique())

    def daily_chart(self, link: Callable[[int], str]) -> ColumnChart:
        columns = []
        for day in self.days[-_MOST_COLUMNS:]:
            spent = self.seconds.get(day, 0)
            columns.append(Column(day_label(day), [("accent", spent)], format_duration(spent), link(day)))
        return column_chart(columns, format_round_duration, _TIME_STEPS)

    def week(self) -> list[list[int]]:
        """Visits by weekday, from Monday, and hour."""
        hours = (self.visits["local"].to_numpy() // HOUR - 24 * MONDAY) % (7 * 24)
        return list(np.bincount(hours, minlength=7 * 24).reshape(7, 24).tolist())

    def top(self, column: str) -> list[Rank]:
        """The sites or genres with the most time."""
        ranked = sorted(self._spent[column].items(), key=lambda item: -item[1].total())[:_TOP]
        most = max((spent.total() for _, spent in ranked), default=0) or math.inf
        return [
            Rank(name, spent.total() / 1000, [(family, part / most) for family, part in spent.most_common()])
            for name, spent in ranked
        ]

    def timeline(self, until: int) -> dict[int, list[Stretch]]:
        """The sessions on each of the days up to ``until``, newest day first."""
        days = range(max(self.days.start, until + 1 - TIMELINE_DAYS), until + 1)
        touching = self.visits.loc[self.visits["day"].between(days.start - 1, until), "session"].unique()
        visits = self.visits[self.visits["session"].isin(touching)]
        sessions = visits.groupby("session").agg(
            start=("local", "min"), end=("local", "max"), tail=("dwell", "last"), visits=("local", "size")
        )
        spent = visits.groupby(["session", "domain", "family"], observed=True)["dwell"].sum().sort_values()
        main: dict[Any, tuple[str, str]] = {session: (site, family) for session, site, family in spent.index}
        stretches = defaultdict(list)
        for session, start, end, tail, count in sessions.itertuples():
            end += int(min(tail, _LONGEST_TAIL) * 1000)
            for day in range(start // DAY, end // DAY + 1):
                left, right = max(start / DAY - day, 0), min(end / DAY - day, 1)
                stretches[day].append(Stretch(left, right - left, start, end, count, *main[session]))
        return {day: stretches[day] for day in reversed(days)}

    def paths(self) -> tuple[list[str], list[str], list[Flow]]:
        """The commonest steps from one site straight to another: their sources, targets and ribbons."""
        codes, sites = pd.factorize(self.visits["domain"])
        session = self.visits["session"].to_numpy()
        # Without a pause, something excluded or deleted lies between the two visits.
        direct = (session[1:] == session[:-1]) & self.visits["pause"].notna().to_numpy()[:-1]
        direct &= codes[1:] != codes[:-1]
        steps = (
            pd.Series(codes[:-1][direct] * len(sites) + codes[1:][direct]).value_counts().head(_MOST_PATHS)
        )
        counts = {
            (str(sites[step // len(sites)]), str(sites[step % len(sites)])): int(count)
            for step, count in zip(steps.index, steps, strict=True)
        }
        return _ribbons(counts, {site: self._spent["domain"][site].most_common()[0][0] for site, _ in counts})

    @cached_property
    def _spent(self) -> dict[str, dict[str, Counter[str]]]:
        """Milliseconds by family, for each ``domain`` and each ``genre``. google.com has search and mail."""
        groups = self.visits.groupby(["domain", "genre", "family"], observed=True)["dwell"]
        totals = groups.agg(["sum", "size"]).sort_values("size", ascending=False)
        spent: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for (site, genre, family), seconds in zip(totals.index, totals["sum"], strict=True):
            spent["domain"][site][family] += round(seconds * 1000)
            spent["genre"][genre][family] += round(seconds * 1000)
        return spent


def _ribbons(
    counts: dict[tuple[str, str], int], families: dict[str, str]
) -> tuple[list[str], list[str], list[Flow]]:
    totals: list[dict[str, int]] = [defaultdict(int), defaultdict(int)]
    for pair, count in counts.items():
        for side, site in enumerate(pair):
            totals[side][site] += count
    sources, targets = (sorted(side, key=side.__getitem__, reverse=True) for side in totals)
    scale = 8.5 / max((total for side in totals for total in side.values()), default=1)
    # Each site's ribbons lie side by side, around the middle of its row.
    tops = [
        {site: 10 * row + 5 - side[site] * scale / 2 for row, site in enumerate(order)}
        for side, order in zip(totals, (sources, targets), strict=True)
    ]
    flows = []
    for source, target in sorted(counts, key=lambda pair: (sources.index(pair[0]), targets.index(pair[1]))):
        count = counts[source, target]
        left, right, width = tops[0][source], tops[1][target], count * scale
        tops[0][source] += width
        tops[1][target] += width
        outline = (
            f"M0 {left:.2f}C50 {left:.2f} 50 {right:.2f} 100 {right:.2f}v{width:.2f}"
            f"C50 {right + width:.2f} 50 {left + width:.2f} 0 {left + width:.2f}z"
        )
        flows.append(Flow(source, target, count, families[source], outline))
    return sources, targets, flows
