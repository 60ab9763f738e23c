"""Holding an export's risk against a ceiling, and finding what would pass instead."""

from collections.abc import Mapping
from dataclasses import replace

from clickprint.privacy.matching import Matched
from clickprint.privacy.measures import Tally
from clickprint.privacy.measures_matching import match_measures
from clickprint.privacy.profiles import PER_PERSON, Profile, get_profile
from clickprint.privacy.public import fewest_people
from clickprint.privacy.release import Release

_CLASS_COUNTS = (20, 10, 5, 3, 2, 1, 0)


def refusal(release: Release, risk: Mapping[str, float | None], ceiling: Mapping[str, float]) -> str | None:
    """Why this export is above the ceiling, and what would not be. None if it is within it."""
    kind = release.profile.kind
    for measure, most in ceiling.items():
        # The other two measures need sites and visits.
        applies = kind == "visits" or (kind in PER_PERSON and measure == "matched")
        share = risk[measure]
        if measure == "matched" and share is not None and share <= most and _too_few(risk["chance"], most):
            share = None
        if applies and most < 1 and (share is None or share > most):
            found = "cannot be measured on so little data" if share is None else f"is {share:.1%}"
            return (
                f"The risk `{measure}` {found}, and the study's ceiling for outside recipients is "
                f"{most:.1%}. Nothing was exported. {_remedy(release, ceiling.get('matched', 1))}"
            )
    return None


def _too_few(chance: float | None, most: float) -> bool:
    """Whether so few people were tested that even if none is matched, the interval passes the ceiling."""
    return not chance or Matched.of(0, round(1 / chance)).high > most


def _remedy(release: Release, most: float) -> str:
    profile, people = release.profile, release.trace.people
    passing = [_measures_within(release, most)]
    if people >= profile.k:
        passing.append("the profile aggregate")
    if people >= fewest_people(get_profile("public", k=profile.k)):
        passing.append("the profile public")
    if not any(passing):
        return "No profile would pass with so few people. Wait for more."
    return f"What would pass: {'; or '.join(filter(None, passing))}."


def _measures_within(release: Release, most: float) -> str | None:
    """The most classes that pass, taken from the front of those that were asked for."""
    asked = release.profile
    own = asked.kind == "measures"
    start = asked if own else get_profile("measures", **{name: getattr(asked, name) for name in _SHARED})
    names = start.class_names[1:]
    for count in (count for count in _CLASS_COUNTS if count <= len(names) - own):
        matched = match_measures(Tally.of(release.trace, _only(start, names[:count]), release.observed))
        if matched and matched.share <= most and not _too_few(matched.chance, most):
            which = f"only {', '.join(names[:count])}" if count else "only all browsing (--genre all)"
            fewer = f" with fewer classes, {which}" if count < len(names) else ""
            return f"the profile measures{fewer}, which matches {matched.share:.1%}"
    return None


_SHARED = ("sensitive_kinds", "sensitive_sites")


def _only(profile: Profile, classes: list[str]) -> Profile:
    genres = tuple(genre for genre in profile.genres if genre in classes)
    return replace(profile, genres=genres, classes=profile.classes and profile.classes.only(classes))
