"""Measuring how identifiable a data set is, and what each profile would change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from clickprint import caveats
from clickprint.arrays import encode
from clickprint.caveats import dates_shifted
from clickprint.genres.taxonomy import FAMILY_OF
from clickprint.privacy import usefulness
from clickprint.privacy.labels import Labels, detail_kept
from clickprint.privacy.matching import MOST_PEOPLE, match_halves
from clickprint.privacy.measures import Tally, check_classes
from clickprint.privacy.measures_matching import match_measures
from clickprint.privacy.profiles import KINDS, PROFILES, SITE_DETAILS, Profile, get_profile
from clickprint.privacy.published import Published
from clickprint.privacy.risk_figures import ProfileRisk, RiskFigures
from clickprint.privacy.trace import Trace
from clickprint.privacy.uniqueness import draw_visits, singled_out, unique_by_top_sites
from clickprint.reports.result import Result, analysis
from clickprint.waves import Waves

if TYPE_CHECKING:
    from clickprint.reports.page import Report

KNOWLEDGE = {"site": None, "hour": 3600, "minute": 60}
"""What may be known of a visit: its site alone, or with its time to so many seconds."""


NO_FIGURES: dict[str, float | None] = dict.fromkeys(("matched", "chance", "unique", "singled_out"))


@dataclass(frozen=True, repr=False)
class Risk(RiskFigures, Result):
    """A risk report. Each share is a floor: a better method, or more knowledge, would find more."""

    def __str__(self) -> str:
        from clickprint.privacy.presentation import as_text

        return as_text(self)

    def _every_table(self) -> Iterator[tuple[str, pd.DataFrame]]:
        yield "profiles", self.profiles

    def _report(self) -> "Report":
        from clickprint.privacy.presentation import as_report

        return as_report(self)


@analysis
def risk(
    visits: pd.DataFrame,
    profile: str | Profile | None = None,
    *,
    waves: Waves | None = None,
    seed: int = 0,
    **settings: Any,
) -> Risk:
    """Measure how identifiable these visits are, and compare the profiles that would keep less of them.

    Args:
        profile: Measure the visits as this profile would export them. By default they are taken as they are.
        waves: Each wave's first day, by name. Measures have rows for each. By default, the column ``wave``.
        settings: Changes to that profile, such as ``k=10``.
    """
    manifest = visits.attrs.get("manifest") or {}
    given = get_profile("pseudonymous", name=manifest.get("profile", "as given"))
    chosen = given if profile is None and not settings else get_profile(profile or "deidentified", **settings)
    check_classes(chosen)
    level = SITE_DETAILS.index(manifest.get("settings", {}).get("sites", "url"))
    coarser = [
        other
        for other in PROFILES.values()
        if other.kind != "visits" or SITE_DETAILS.index(other.sites) > level
    ]
    return assess(
        Trace.of(visits, waves),
        chosen,
        [given, *coarser],
        shifted=dates_shifted(visits),
        simulated=caveats.is_simulated(visits),
        seed=seed,
    )


def assess(
    trace: Trace,
    profile: Profile,
    compared: Iterable[Profile],
    *,
    shifted: bool,
    observed: pd.DataFrame | None = None,
    simulated: bool = False,
    seed: int = 0,
) -> Risk:
    """``shifted`` says whether the trace's dates are shifted already. For ``observed``, see `Tally.of`."""
    rows = {}
    more: dict[str, Any] = {}
    # A changed profile that kept its name takes the place of the one that it came from.
    for each in {each.name: each for each in (*compared, profile)}.values():
        if each.kind == "visits":
            row, extra = _of_visits(trace, each, shifted, seed, in_full=each == profile)
        elif each.kind == "measures":
            row, extra = _of_measures(trace, each, observed, seed, in_full=each == profile)
        else:
            row, extra = ProfileRisk(each.name, each.kind, usefulness.of_totals(trace, each)), {}
        rows[each.name] = row
        more |= extra
    rows = _no_safer_than_measures(rows)
    ordered = sorted(
        rows.values(), key=lambda row: (KINDS.index(row.kind), -row.detail.get("information_kept", 0))
    )
    return Risk(profile.name, trace.totals, rows[profile.name], ordered, simulated=simulated, **more)


def _no_safer_than_measures(rows: dict[str, ProfileRisk]) -> dict[str, ProfileRisk]:
    """Whoever has visits can work out measures, and so match people by how much they browse."""
    floor = rows["measures"].matched if "measures" in rows else None
    return rows | {
        name: replace(row, matched=replace(floor, modelled_visits=row.matched.modelled_visits))
        for name, row in rows.items()
        if floor and row.kind == "visits" and row.matched and row.matched.share < floor.share
    }


def _of_visits(
    trace: Trace, profile: Profile, shifted: bool, seed: int, *, in_full: bool
) -> tuple[ProfileRisk, dict[str, Any]]:
    """A profile's row and, ``in_full``, the further fields of its `Risk`."""
    labels, step = Labels.of(trace, profile), profile.time_step
    codes, domains, moved = labels.codes, encode(labels.domain)[0], shifted or profile.shift_dates
    knowledge = KNOWLEDGE if in_full else {"hour": KNOWLEDGE["hour"]}
    drawn = draw_visits(trace, seed)
    row = ProfileRisk(
        profile.name,
        profile.kind,
        usefulness.of_labels(trace, profile, labels),
        detail_kept(trace, labels),
        # In a large study the model sees too little to be worth its time for a row that is only compared.
        match_halves(trace, labels, step, model=in_full or trace.people <= MOST_PEOPLE, seed=seed),
        unique_by_top_sites(trace, domains, seed),
        {
            known: singled_out(trace, drawn, codes, seconds and max(seconds, step), moved)
            for known, seconds in knowledge.items()
        },
    )
    if not in_full:
        return row, {}
    return row, {
        "shuffled": match_halves(trace, labels, step, control="shuffled", seed=seed),
        "calendar": None if shifted else match_halves(trace, labels, step, control="calendar", seed=seed),
        "published": Published.of(trace, domains, seed),
    }


def _of_measures(
    trace: Trace, profile: Profile, observed: pd.DataFrame | None, seed: int, *, in_full: bool
) -> tuple[ProfileRisk, dict[str, Any]]:
    tally = Tally.of(trace, profile, observed)
    matched = match_measures(tally, seed=seed)
    row = ProfileRisk(profile.name, profile.kind, usefulness.of_measures(trace, tally), matched=matched)
    if not in_full or matched is None:
        return row, {}
    by_classes = {len(profile.class_names) - 1: matched.share}
    for genres in ((), tuple(genre for genre in FAMILY_OF if genre not in profile.sensitive_kinds)):
        if len(genres) not in by_classes:
            other = Tally.of(trace, replace(profile, genres=genres, classes=None), observed)
            by_classes[len(genres)] = (match_measures(other, seed=seed) or matched).share
    shuffled = match_measures(tally, shuffled=True, seed=seed)
    return row, {"shuffled": shuffled, "by_classes": dict(sorted(by_classes.items()))}
