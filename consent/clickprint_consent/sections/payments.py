"""``[payments]``: the full amount, and the days of browsing that earn it."""

from decimal import Decimal
from typing import Any

import tomlkit
from marshmallow import ValidationError, fields, validate, validates_schema

from clickprint_consent.descriptions import about
from clickprint_consent.fields import Table, Text, Whole


class Section(Table):
    amount = about(
        fields.Decimal(
            as_string=True,
            load_default=None,
            validate=validate.Range(0, 1_000_000),
            error_messages={"invalid": "Write a number with a point and no sign, such as 20.50."},
        ),
        "Full amount",
        "The most that one person earns.",
        example=tomlkit.value("20.00"),
    )
    days = about(
        Whole(load_default=None, validate=validate.Range(1, 3650)),
        "Days that earn it",
        "Fewer days of browsing earn their share of the amount.",
        example=28,
    )
    currency = about(
        Text(
            load_default="GBP",
            validate=validate.Regexp(r"[A-Za-z]{3}\Z", error="Give a code such as GBP or EUR."),
        ),
        "Currency",
        "Its three-letter code. It cannot change after a payout.",
    )
    min_visits = about(
        Whole(load_default=1, validate=validate.Range(1, 10_000)),
        "Visits for a day to count",
        "Excluded and deleted visits count too, so that privacy costs nobody money.",
    )

    @validates_schema
    def _is_a_whole_rule(self, rule: dict[str, Any], **_: Any) -> None:
        if (rule["amount"] is None) != (rule["days"] is None):
            lacking = "amount" if rule["amount"] is None else "days"
            raise ValidationError("Give both amount and days, or neither.", lacking)
        if rule["amount"] and rule["amount"] % Decimal("0.01"):
            raise ValidationError("Give at most two decimal places.", "amount")
