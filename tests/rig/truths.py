"""Simulated studies in which the truth is known: how much people differ, and when they took part."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import clickprint as cp

_SITES = 300
_OWN_SITES = 12
_HOURS = np.arange(8, 22, 2)


@dataclass(frozen=True)
class Truth:
    own: float = 0
    """The share of the median person's visits that go to their own favourites."""
    news: float = 0
    """The share of visits to stories, which everybody reads for a few days."""
    apart: float = 0
    """The time from one enrolment to the next, as a share of a person's days."""


TRUTHS = {
    "no signal": Truth(),
    "calendar only": Truth(news=0.7),
    "weak": Truth(own=0.12),
    "strong": Truth(own=0.5),
    "strong, rolling": Truth(own=0.5, news=0.3, apart=0.2),
}
_CALENDARS = [(apart, story_days) for story_days in (6, 1) for apart in (1.5, 0.75, 0.5, 0.25, 0.1)]


def study(name: str, people: int, days: int, seed: int) -> pd.DataFrame:
    """Sessionized visits. With the calendar only, the seed also picks the overlap and the news cycle."""
    truth, random = TRUTHS[name], np.random.default_rng([people, days, seed])
    apart, story_days = _CALENDARS[seed % len(_CALENDARS)] if name == "calendar only" else (truth.apart, 6)
    chances = random.uniform(2.5, 4, (people, 1, 1)) / len(_HOURS)
    browses = random.random((people, days, len(_HOURS))) < chances
    # Everybody has three sessions a day in the first three days, which is the least that a search needs.
    browses[:, :3] = random.permuted(np.tile(np.arange(len(_HOURS)) < 3, (people, 3, 1)), axis=2)
    owners, day, hour = np.nonzero(browses)
    day += np.round(owners * apart * days).astype(int)
    lengths = 1 + random.geometric(1 / 5, len(owners))
    session = np.arange(len(owners)).repeat(lengths)
    person, count = owners[session], len(session)

    popularity = 1 / np.arange(1, _SITES + 1)
    site = random.choice(_SITES, count, p=popularity / popularity.sum())
    # People differ in how much they keep to their favourites, and some share them.
    favourites = random.integers(_SITES, size=(people, _OWN_SITES))
    loyalty = truth.own * random.lognormal(0, 0.4, people)
    own = favourites[person, random.integers(_OWN_SITES, size=count)]
    site = np.where(random.random(count) < loyalty[person], own, site)
    story = _SITES + 100 + np.round(random.normal(day[session], story_days)).astype(int)
    site = np.where(random.random(count) < truth.news, story, site)

    minutes = (day * 1440 + _HOURS[hour] * 60 + random.integers(30, size=len(day)))[session]
    minutes += (np.arange(count) - (lengths.cumsum() - lengths)[session]).clip(max=50)
    hosts = pd.array([f"site{number}.example" for number in range(site.max() + 1)], "str").take(site)
    return pd.DataFrame(
        {
            "participant": pd.array([f"simulated-{number:03}" for number in range(people)], "str").take(
                person
            ),
            "time": pd.Timestamp("2025-01-06", tz="UTC") + pd.to_timedelta(minutes, unit="min"),
            "host": hosts,
            "domain": hosts,
            "genre": "unknown",
            "session": session,
        }
    )


def searches(truth: str, people: int, days: int, seeds: Iterable[int]) -> pd.DataFrame:
    """A row for each study: what the search claimed, and whether its intervals hold the mean of all."""
    results = [cp.search(study(truth, people, days, seed), jobs=1) for seed in seeds]
    levels = pd.concat({seed: result.levels for seed, result in enumerate(results)})
    mean = levels.groupby("agg")["accuracy"].transform("mean")
    covered = mean.between(levels["low"], levels["high"]).groupby(level=0).mean()
    causes = pd.Series([result.shortfall and result.shortfall.cause for result in results])
    return pd.DataFrame(
        {
            "truth": truth,
            "people": people,
            "days": days,
            "level claimed": [result.evidence for result in results],
            "difference claimed": [result.significance.evidence for result in results],
            "told that more will not help": causes.isin(["chance", "levelled off"]),
            # The calendar's studies are of ten kinds, which share no mean.
            "coverage": np.nan if truth == "calendar only" else covered,
        }
    )


def experiment(people: int, effect: float, random: np.random.Generator) -> np.ndarray:
    """Daily news visits by arm, person and wave of two weeks: skewed, with zeros, and rising for all."""
    habit = random.lognormal(0.5, 1, (2, people, 1))
    rates = habit * random.lognormal(0, 0.3, (2, people, 2)) * [1, 1.2]
    rates[1, :, 1] += effect
    return np.asarray(random.poisson(14 * rates) / 14)
