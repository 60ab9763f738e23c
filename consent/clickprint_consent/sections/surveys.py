"""``[[surveys]]``: links that the extension offers on a schedule."""

import re
from typing import Any

from marshmallow import ValidationError, fields, post_load, validate, validates_schema

from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import Day, Localised, Site, Table, Text, Whole, list_of
from clickprint_consent.sections.arms import ArmName

_WEEK = 7


class WebAddress(Text):
    """An http(s) address, in which only the given ``{placeholders}`` may stand."""

    def __init__(self, *placeholders: str, **options: Any) -> None:
        super().__init__(**options)
        self.placeholders = [f"{{{name}}}" for name in placeholders]

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        address = super()._deserialize(value, *args, **kwargs)
        if unknown := set(re.findall(r"\{.*?\}", address)) - set(self.placeholders):
            raise ValidationError(f"{min(unknown)} is not known here; use {' or '.join(self.placeholders)}.")
        whole = "Give a whole address that starts with https://."
        return validate.URL(schemes={"http", "https"}, require_tld=False, error=whole)(address)


def _days(least: int, default: int | None) -> Whole:
    return Whole(load_default=default, validate=validate.Range(least, 3650))


class Prompt(Table):
    """What surveys and messages share: when they are offered, and to whom."""

    name = about(
        Text(
            required=True,
            validate=validate.Regexp(
                r"[a-z0-9-]{1,40}\Z", error="Use lower-case letters, digits and hyphens."
            ),
        ),
        "Short name",
        "Openings are counted under it, so keep it once people have been asked.",
    )
    title = about(Localised(required=True), "Title", "What participants see.")
    arms = about(list_of(ArmName()), "Arms", "Who gets it. With no arm named, everybody does.")
    after_days = about(_days(0, 0), "Opens after days", "Counted from each person's enrolment.")
    on = about(Day(load_default=None), "Or opens on a date", "At the start of that day, in UTC.")
    at_end = about(
        fields.Boolean(load_default=False), "Or opens at the end", "When each person's own recording ends."
    )
    after_visit = about(
        list_of(Site()),
        "Or opens after a visit to these sites",
        "Opening a survey then tells its service of the visit, so the form names the sites.",
        effect=Effect.AMENDMENT,
    )
    every_days = about(_days(1, None), "Days between rounds", "Without it, there is one round.")
    rounds = about(_days(1, None), "Number of rounds", "Without it, they go on to the end.")
    daily_limit = about(
        Whole(load_default=None, validate=validate.Range(1, 24)),
        "Most rounds a day",
        "For those after a visit. By default, 1.",
    )
    open_days = about(_days(1, None), "Days for which a round is open", "By default 7, and 1 after a visit.")

    @validates_schema
    def _has_one_schedule(self, prompt: dict[str, Any], **_: Any) -> None:
        starts = [name for name in ("after_days", "on", "at_end", "after_visit") if prompt[name]]
        if starts[1:]:
            raise ValidationError(f"It cannot go with {starts[0]}; keep one of the two.", starts[1])
        if prompt["every_days"] and (prompt["at_end"] or prompt["after_visit"]):
            raise ValidationError("It cannot go with every_days; keep one of the two.", starts[0])
        if prompt["rounds"] and not prompt["every_days"]:
            raise ValidationError("Say how far apart the rounds are, with every_days.", "rounds")
        if prompt["daily_limit"] and not prompt["after_visit"]:
            raise ValidationError("It limits what visits trigger; list sites in after_visit.", "daily_limit")
        if prompt["after_visit"] and (prompt["open_days"] or 0) > _WEEK:
            raise ValidationError(f"After a visit, give {_WEEK} days at most.", "open_days")

    @post_load
    def _with_defaults(self, prompt: dict[str, Any], **_: Any) -> dict[str, Any]:
        defaults = {"open_days": 1, "daily_limit": 1} if prompt["after_visit"] else {"open_days": _WEEK}
        return prompt | {name: prompt[name] or value for name, value in defaults.items()}


class Survey(Prompt):
    url = about(
        WebAddress("token", "round", "language", required=True),
        "Address",
        "The link from your survey tool. It can hold {token}, {round} and {language}; "
        "the token is added if it is not there.",
    )


FIELD = about(
    list_of(fields.Nested(Survey)),
    "Surveys",
    "They are offered in the extension and on the participant's page. Have each save the token that "
    "stands in for the participant, since an export joins the answers by it.",
    effect=Effect.AT_ONCE,
    item="survey",
    example=[
        {
            "name": "weekly",
            "title": {"en": "Your week online", "de": "Ihre Woche im Netz"},
            "url": "https://example.qualtrics.com/jfe/form/SV_123?token={token}&round={round}",
            "after_days": 7,
            "every_days": 7,
            "rounds": 4,
            "open_days": 3,
        }
    ],
)
