"""What each participant has earned, and recording it as paid.

A payout enters the journal before its file exists, so neither a second click nor a restore pays a day twice.
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from babel.numbers import get_currency_precision

from clickprint_consent.entries import EntryKind
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.services.monitoring import coverage
from clickprint_server.storage import journal
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.monitoring import CoverageDay
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.payments import EarnedDays, Payment, Payout
from clickprint_server.storage.tables.studies import Study


@dataclass(frozen=True)
class Balance:
    participant_id: str
    currency: str
    days: int
    """Earned, up to the rule's number."""
    days_due: int
    paid: Decimal
    due: Decimal
    """The present rule's share for those days, less what was paid, and never below zero."""


def has_rule(study: Study) -> bool:
    return study.settings["payments"]["amount"] is not None


def currency(study: Study) -> str:
    """That of the last payout or, until there is one, the rule's."""
    query = sa.select(Payout.currency).filter_by(study_id=study.id).order_by(Payout.at.desc()).limit(1)
    return db.session.scalar(query) or str(study.settings["payments"]["currency"]).upper()


def currency_conflict(study: Study) -> str | None:
    """Why the rule cannot be used, if its currency has changed since a payout."""
    paid_in, written = currency(study), study.settings["payments"]["currency"].upper()
    if not has_rule(study) or paid_in == written:
        return None
    return (
        f"The study {study.id} has paid in {paid_in}, so it cannot change to {written}; "
        f'write currency = "{paid_in}" in its settings. Nothing more is paid until then.'
    )


def balances(study: Study, only: str | None = None) -> list[Balance]:
    """Every real participant's balance, whether or not they are still taking part."""
    rule = study.settings["payments"]
    chosen = [Participant.study_id == study.id, ~Participant.rehearsal]
    chosen += [Participant.id == only] if only else []

    def by_person(table: Any, value: Any, *conditions: Any) -> dict[str, int]:
        query = sa.select(Participant.id, value).join_from(table, Participant).where(*chosen, *conditions)
        return {person: int(total) for person, total in db.session.execute(query.group_by(Participant.id))}

    counted = by_person(CoverageDay, sa.func.count(), CoverageDay.visits >= rule["min_visits"])
    kept = by_person(EarnedDays, sa.func.max(EarnedDays.days))
    days_paid, cents = (by_person(Payment, sa.func.sum(column)) for column in (Payment.days, Payment.cents))
    found, paid_in = [], currency(study)
    for person in db.session.scalars(sa.select(Participant.id).where(*chosen).order_by(Participant.id)):
        days, paid = (
            min(max(counted.get(person, 0), kept.get(person, 0)), rule["days"]),
            units(cents.get(person, 0)),
        )
        due = max(_share(rule, days) - paid, units(0)) if paid_in == rule["currency"].upper() else units(0)
        days_due = max(days - days_paid.get(person, 0), 0) if due else 0
        found.append(Balance(person, paid_in, days, days_due, paid, due))
    return found


def balance_of(participant: Participant) -> Balance | None:
    found = balances(participant.study, participant.id) if has_rule(participant.study) else []
    return found[0] if found else None


def pay(study: Study, actor: str) -> str:
    """Record everything that is due as paid, and return the payout's id."""
    if not has_rule(study):
        raise RefusedError(
            "The study has no payment rule; give amount and days under [payments] in its file."
        )
    if conflict := currency_conflict(study):
        raise RefusedError(conflict)
    coverage.catch_up(Participant.study_id == study.id)
    with writing():
        due = [balance for balance in balances(study) if balance.due]
        if not due:
            raise RefusedError("Nothing is due: every day that has been earned is paid.")
        lines = [[balance.participant_id, balance.days_due, int(balance.due * 100)] for balance in due]
        record = journal.commit(
            journal.Kind.PAYMENT, actor, study=study.id, currency=due[0].currency, lines=lines
        )
    return str(record["id"])


def apply_payment(record: journal.Record) -> None:
    study, earlier = db.session.get(Study, record["study"]), db.session.get(Payout, record["id"])
    if study is None or earlier is not None:
        return
    db.session.add(
        Payout(
            id=record["id"],
            study_id=record["study"],
            at=record["at"],
            actor=record["actor"],
            currency=record["currency"],
        )
    )
    db.session.flush()
    known = set(db.session.scalars(sa.select(Participant.id).filter_by(study_id=record["study"])))
    db.session.add_all(
        Payment(payout_id=record["id"], participant_id=person, days=days, cents=cents)
        for person, days, cents in record["lines"]
        if person in known
    )
    log.append(
        record["study"],
        EntryKind.PAYMENT,
        record["actor"],
        at=record["at"],
        payout=record["id"],
        people=len(record["lines"]),
        amount=str(units(sum(cents for _, _, cents in record["lines"]))),
        currency=record["currency"],
    )


def units(cents: int) -> Decimal:
    return Decimal(int(cents)).scaleb(-2)


def _share(rule: dict[str, Any], days: int) -> Decimal:
    smallest = Decimal(1).scaleb(-min(2, get_currency_precision(rule["currency"].upper())))
    return Decimal(Decimal(rule["amount"]) * days / rule["days"]).quantize(smallest)
