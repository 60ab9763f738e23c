"""``[[surveys]]``: links that the extension offers on a schedule."""

import re
from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from clickprint_consent.fields import Localised, Text, Whole, list_of
from clickprint_consent.study_schema import Table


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


class Survey(Table):
    name = Text(
        required=True,
        validate=validate.Regexp(r"[a-z0-9-]{1,40}\Z", error="Use lower-case letters, digits and hyphens."),
    )
    title = Localised(required=True)
    url = WebAddress("token", "round", "language", required=True)
    after_days = _days(0, 0)
    every_days = _days(1, None)
    rounds = _days(1, None)
    open_days = _days(1, 7)
    at_end = fields.Boolean(load_default=False)

    @validates_schema
    def _has_one_schedule(self, survey: dict[str, Any], **_: Any) -> None:
        if survey["rounds"] and not survey["every_days"]:
            raise ValidationError("Say how far apart the rounds are, with every_days.", "rounds")
        if survey["at_end"] and (survey["after_days"] or survey["every_days"]):
            raise ValidationError("A survey at the end takes neither after_days nor every_days.", "at_end")


def _named_apart(surveys: list[dict[str, Any]]) -> None:
    if len({survey["name"] for survey in surveys}) < len(surveys):
        raise ValidationError("Give each survey a name of its own.")


FIELD = list_of(fields.Nested(Survey), load_default=list, validate=_named_apart)
