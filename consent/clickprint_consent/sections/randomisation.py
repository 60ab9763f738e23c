"""``[randomisation]``: the strata within which the arms are kept balanced."""

from math import prod

from marshmallow import ValidationError, fields, validate

from clickprint_consent.descriptions import about
from clickprint_consent.fields import Table, Text, list_of

MAX_STRATA = 500


class Level(Text):
    def _deserialize(self, value: object, *args: object, **kwargs: object) -> str:
        return super()._deserialize(str(value) if type(value) is int else value, *args, **kwargs)


def _few_and_distinct(strata: dict[str, list[str]]) -> None:
    for names in (list(strata), *strata.values()):
        if len({name.casefold() for name in names}) < len(names):
            raise ValidationError(f"One of {', '.join(names)} is there twice; keep one.")
    if prod(len(levels) + 1 for levels in strata.values()) > MAX_STRATA:
        raise ValidationError(f"That makes over {MAX_STRATA} strata; use fewer parameters or levels.")


class Section(Table):
    strata = about(
        fields.Dict(
            keys=about(
                Text(validate=validate.Regexp(r"(?!lang$)[\w-]+\Z", error="Give only the parameter's name.")),
                "Parameter",
                "Its name in the join link, such as age.",
            ),
            values=about(
                list_of(Level(), required=True, validate=validate.Length(min=1)),
                "Levels",
                "Its values, such as young and old. Any other falls into a further stratum.",
            ),
            load_default=dict,
            validate=_few_and_distinct,
            error_messages={"invalid": 'List the levels, as in strata.age = ["young", "old"].'},
        ),
        "Strata",
        "The join link names a person's group, as in /join/main?age=young.",
        item="parameter",
    )
