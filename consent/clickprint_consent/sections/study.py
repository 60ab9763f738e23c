"""``[study]`` and ``[form]``: who runs the study and until when, and the texts that its form takes in."""

from datetime import date
from typing import Any

from marshmallow import ValidationError, fields, validate

from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import (
    LANGUAGE,
    Day,
    Localised,
    Table,
    Text,
    Whole,
    list_of,
)


class Language(Text):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        code = super()._deserialize(value, *args, **kwargs).lower().replace("_", "-")
        if not LANGUAGE.fullmatch(code):
            raise ValidationError(f"{value!r} is not a language code, such as en or de.")
        return code


def _asked(field: fields.Field[Any], label: str, reason: str, **more: Any) -> fields.Field[Any]:
    """A setting that a new study has to fill in. Its prompt is its label."""
    return about(field, label, reason, start=f"[[{label}]]", **more)


class StudySection(Table):
    name = _asked(
        Text(required=True, validate=validate.Length(max=70)),
        "Name of the study",
        "It heads the form and every page, so keep it short.",
        effect=Effect.BOTH,
    )
    purpose = _asked(
        Localised(required=True),
        "Purpose",
        "One or two plain sentences on what you want to learn. People read them first.",
        long=True,
    )
    institution = _asked(
        Text(required=True), "Institution", "It is named as responsible for the data.", effect=Effect.BOTH
    )
    researcher = _asked(
        Text(required=True), "Responsible researcher", "Who answers for the study.", effect=Effect.BOTH
    )
    contact = _asked(
        Text(required=True),
        "Email address for participants",
        "Shown in the form, on every page and in the extension.",
        effect=Effect.BOTH,
    )
    board = _asked(
        Text(required=True),
        "Ethics board",
        "Its name, and how to reach it, for questions about a participant's rights.",
        effect=Effect.BOTH,
    )
    ends = about(
        Day(load_default=None),
        "Last day of recording",
        "In UTC. Extensions stop by themselves after it, offline too. Without it, you close the study.",
        example=date(2030, 12, 31),
    )
    days = about(
        Whole(load_default=None, validate=validate.Range(1, 36500)),
        "Days for each person",
        "The most days for which one person is recorded, counted from their enrolment.",
        example=28,
    )


class FormSection(Table):
    languages = about(
        list_of(Language(), load_default=("en",), validate=validate.Length(min=1, error="Give one or more.")),
        "Languages",
        "Codes such as en or de. Each has a form of its own, and its own version of every text.",
    )
    duration = _asked(
        Localised(load_default=None),
        "Expected duration",
        "How long you expect the study to run, in a sentence. Only the last day and the days are enforced.",
        long=True,
    )
    payment = _asked(
        Localised(load_default=None), "Payment", "What a person is paid, or: You are not paid.", long=True
    )
    data_protection = _asked(
        Localised(load_default=None), "Data protection officer", "Who that is, and how to reach them."
    )
    signature = about(
        fields.Boolean(load_default=False),
        "Ask for a typed name as a signature",
        "Some boards require it, and most panels forbid collecting names. It is stored encrypted.",
    )
