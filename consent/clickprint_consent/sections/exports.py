"""``[exports]``: the study's own profiles, its waves, its ceiling on risk and its privacy budget."""

import re
from collections.abc import Mapping
from typing import Any

from marshmallow import ValidationError, fields, validate

from clickprint_consent.budget import DEFAULT_BUDGET
from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import Day, Site, Table, Whole, Word, list_of

DEFAULT_CEILING = {"matched": 0.25}
CEILINGS = {
    "matched": f"Their later browsing is matched to their earlier ({DEFAULT_CEILING['matched']} by default)",
    "unique": "Their four top sites are nobody else's",
    "singled_out": "Found by someone who knows the site and hour of four of their visits",
}


def ceiling_of(section: Mapping[str, Any]) -> dict[str, float]:
    return DEFAULT_CEILING | dict(section["ceiling"])


def budget_of(section: Mapping[str, Any]) -> float:
    """Settings that an earlier release stored have none."""
    return float(section.get("privacy_budget", DEFAULT_BUDGET))


def usually_shared(section: Mapping[str, Any]) -> str:
    """What a group gets where the study file does not say. Visits hardly ever pass the default ceiling."""
    return "visits" if ceiling_of(section)["matched"] > DEFAULT_CEILING["matched"] else "measures"


def _whole(least: int, **options: int) -> fields.Integer:
    return Whole(validate=validate.Range(min=least), **options)  # type: ignore[arg-type]


class WaveStart(fields.Field[str | int]):
    """A wave's first day: a date, or a number of days since the person's enrolment."""

    def _deserialize(self, value: Any, *_args: Any, **_kwargs: Any) -> Any:
        if re.fullmatch(r"\s*[-+]?\d{1,4}\s*", str(value)):
            return int(value)
        return Day().deserialize(value)

    def _serialize(self, value: Any, *_args: Any, **_kwargs: Any) -> str | int:
        return value if isinstance(value, int) else str(value)


def _counted_alike(waves: dict[str, Any]) -> None:
    if len({isinstance(start, int) for start in waves.values()}) > 1:
        raise ValidationError("Give every wave a date, or every wave a number of days since enrolment.")
    if len(set(waves.values())) < len(waves):
        raise ValidationError("Two waves begin on the same day. Give each a first day of its own.")


class ProfileSection(Table):
    """A setting that is left out is that of the built-in profile ``base``."""

    base = about(
        Word(
            ("pseudonymous", "deidentified", "genres", "measures", "aggregate", "public"),
            load_default="deidentified",
        ),
        "Built-in profile to start from",
        "Whatever is not set here is as in that profile.",
    )
    sites = about(
        Word(("url", "domain", "genre")), "Detail of sites", "Whole addresses are for the study team alone."
    )
    k = about(_whole(1), "Fewest people for a site", "A domain seen by fewer gives way to its genre.")
    sensitive_kinds = about(
        fields.List(fields.String()), "Genres to hide", "Such as health. Their sites become other."
    )
    sensitive_sites = about(
        list_of(Site(), required=False), "Sites to hide", "They become other, whatever else is kept."
    )
    keep_urls = about(
        list_of(Site(), required=False),
        "Sites whose addresses are kept",
        "However few people saw them, so list only public sites.",
    )
    queries = about(fields.Boolean(), "Keep queries", "What follows the ? can hold search terms.")
    titles = about(fields.Boolean(), "Keep titles", "They can name people, so they are for the team alone.")
    automatic = about(
        fields.Boolean(), "Keep pages that loaded by themselves", "They are no choice of the person's."
    )
    shift_dates = about(fields.Boolean(), "Shift dates", "True dates make people easier to find.")
    time_zone = about(fields.Boolean(), "Keep the time zone", "It goes only with true dates.")
    time_step = about(_whole(0), "Seconds to round times to", "0 keeps them exact.")
    duration_step = about(_whole(0), "Seconds to round durations to", "0 keeps them exact.")
    genres = about(
        fields.List(fields.String()), "Genres to measure", "The classes of measures, such as news."
    )
    classes = about(
        fields.String(), "List of classes", "For measures: the name of a file in the study's folder."
    )
    epsilon = about(fields.Float(), "Epsilon", "For public. The lower it is, the more noise is added.")


class Section(Table):
    k = about(
        _whole(1, load_default=5),
        "Fewest people for a site",
        "A domain seen by fewer people gives way to its genre, in every profile but pseudonymous.",
    )
    ceiling = about(
        fields.Dict(
            fields.String(validate=validate.OneOf(CEILINGS)),
            fields.Float(validate=validate.Range(0, 1, error="Give a share from 0 to 1, such as 0.5.")),
            load_default=dict,
        ),
        "Ceiling on risk",
        "An export for an outside recipient is refused if its risk report is above any of these shares of "
        "people, from 0 to 1. Exports of visits match most people, so sharing them takes a higher one.",
        effect=Effect.BOTH,
        options=CEILINGS,
        example=DEFAULT_CEILING,
    )
    privacy_budget = about(
        fields.Float(validate=validate.Range(min=0), load_default=DEFAULT_BUDGET),
        "Privacy budget",
        "The most epsilon for all of the study's public exports together. Each spends 3 by default.",
        example=round(DEFAULT_BUDGET),
    )
    waves = about(
        fields.Dict(
            about(fields.String(), "Name", "Exports show it."),
            about(
                WaveStart(), "First day", "Days since each person's enrolment, or a date such as 2030-01-07."
            ),
            load_default=dict,
            validate=_counted_alike,
        ),
        "Waves",
        "Phases of the study, each with its first day. Sessions get their wave before dates are shifted.",
        item="wave",
        example={"before": 0, "after": 14},
    )
    profiles = about(
        fields.Dict(
            about(fields.String(), "Name", "An export is asked for by it."),
            fields.Nested(ProfileSection),
            load_default=dict,
        ),
        "Own profiles",
        "A profile says how much detail an export keeps.",
        item="profile",
        example={
            "news": {"base": "deidentified", "shift_dates": False, "keep_urls": ["bbc.co.uk", "spiegel.de"]}
        },
    )
