"""``[[arms]]``: the groups of an experiment, to which people are allocated at random."""

from typing import Any

from marshmallow import ValidationError, fields, validate

from clickprint_consent.descriptions import Effect, about
from clickprint_consent.fields import Localised, Table, Text, Whole, list_of

MAX_ARMS = 50


class ArmName(Text):
    """In any case. It is stored in lower case, and starts with a letter so that tables keep it as text."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        name = super()._deserialize(value, *args, **kwargs).lower()
        remedy = "Start with a letter, and use only a to z, digits, - and _, as in control."
        return str(validate.Regexp(r"[a-z][a-z0-9_-]{0,39}\Z", error=remedy)(name))


class Arm(Table):
    name = about(ArmName(required=True), "Short name", "Exports show it, and participants' pages do not.")
    weight = about(
        Whole(load_default=1, validate=validate.Range(1, 100)),
        "Weight",
        "An arm of weight 2 gets twice the people of one of weight 1.",
    )
    description = about(
        Localised(load_default=None),
        "Description",
        "For the board. Participants do not see it.",
        effect=Effect.AT_ONCE,
    )


def _several_named_apart(arms: list[dict[str, Any]]) -> None:
    if len(arms) == 1 or len(arms) > MAX_ARMS:
        raise ValidationError(f"An experiment has 2 to {MAX_ARMS} arms, and any other study none.")
    if len({arm["name"] for arm in arms}) < len(arms):
        raise ValidationError("Give each arm a name of its own.")


FIELD = about(
    list_of(fields.Nested(Arm), load_default=list, validate=_several_named_apart),
    "Arms",
    "An experiment has two arms or more. Each person is allocated to one at random as they enrol.",
    effect=Effect.AMENDMENT,
    item="arm",
    example=[
        {"name": "control"},
        {"name": "reminder", "weight": 1, "description": "Gets a message about local news after two weeks"},
    ],
)
