"""Enrolling a person who has agreed to a version, and finding participants again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from clickprint_consent.entries import EntryKind
from clickprint_consent.states import Status
from clickprint_consent.terms import choices_made, wrong_answers
from clickprint_server.core import clock
from clickprint_server.core.errors import N_, RefusedError
from clickprint_server.core.tokens import normal_code, readable_code, token_hash
from clickprint_server.services.consent import grants, log
from clickprint_server.services.participants import arms, identities
from clickprint_server.services.studies.versions import offered_version
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.studies import Study, Version, VersionState

MAX_SIGNATURE = 200


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """What a person was shown, and what they filled in."""

    version_digest: str
    language: str
    choices: Collection[str] = ()
    """The names of the ticked boxes."""
    retract: Collection[str] = ()
    """At a re-consent, the earlier yeses that they take back."""
    answers: Mapping[int, str] = field(default_factory=dict)
    signature: str = ""
    link: Mapping[str, str] = field(default_factory=dict)
    """The query of the join link, which can name their stratum."""


def enrol(study: Study, **agreement: Any) -> tuple[Participant, str]:
    """Record a new person's `Agreement`. Returns the participant and their recovery code."""
    given, recovery_code = Agreement(**agreement), readable_code(5)
    with writing():
        now, version = clock.now(), offered_version(study)
        if study.period.status(now) != Status.ACTIVE:
            raise RefusedError(N_("This study is not taking new participants."))
        check_agreement(version, given)
        participant = Participant(
            id=readable_code(3),
            study=study,
            rehearsal=version.state != VersionState.ACTIVE,
            language=given.language,
            enrolled_at=now,
            recovery_hash=token_hash(recovery_code),
            grants=[],
        )
        db.session.add(participant)
        db.session.flush()
        current_keys().create(participant.id)
        record_agreement(participant, version, given, now)
    return participant, recovery_code


def check_agreement(version: Version, given: Agreement) -> None:
    if version.digest != given.version_digest or given.language not in version.terms["forms"]:
        raise RefusedError(N_("The form changed while you were reading it. Please read it again."))
    if wrong_answers(version.terms, given.answers):
        raise RefusedError(N_("Some answers are not right yet. Please look at the marked questions again."))
    if version.terms["signature"] and not 0 < len(given.signature.strip()) <= MAX_SIGNATURE:
        raise RefusedError(N_("To agree, please type your name, in up to 200 characters."))


def record_agreement(participant: Participant, version: Version, given: Agreement, now: int) -> None:
    terms = version.terms
    with grants.changing(participant) as consent:
        consent.agree(version, choices_made(terms, given.choices), now)
    participant.language, grant = given.language, participant.grants[-1]
    if terms["signature"]:
        grant.signature = identities.seal_signature(participant, given.signature.strip())
    grant.log_position = log.append_about(
        participant,
        EntryKind.CONSENT,
        log.PARTICIPANT,
        at=now,
        version=version.digest,
        language=given.language,
        choices=grant.choices,
        signed=terms["signature"],
        rehearsal=participant.rehearsal,
    )
    arms.allocate(participant, version, given.link, now)


def by_recovery_code(typed: str) -> Participant | None:
    return db.session.scalar(sa.select(Participant).filter_by(recovery_hash=token_hash(normal_code(typed))))


def by_id(typed: str, study_id: str | None = None) -> Participant:
    participant = db.session.get(Participant, normal_code(typed))
    if participant is None:
        raise RefusedError(f"There is no participant {typed}; `clickprint participants` lists them.")
    if study_id not in (None, participant.study_id):
        raise RefusedError(f"{participant.id} is in the study {participant.study_id}, not {study_id}.")
    return participant


def participants_of(study: Study, *, rehearsal: bool = False) -> Sequence[Participant]:
    """A study's real participants, or else those of its rehearsal, in an order that reveals nothing."""
    query = sa.select(Participant).filter_by(study_id=study.id, rehearsal=rehearsal)
    return db.session.scalars(query.order_by(Participant.id)).all()


def is_over_for(participant: Participant) -> bool:
    """Somebody who stopped early waits for the study's end, since they could tell those still in it."""
    now = clock.now()
    return Status.COMPLETED in (participant.status(now), participant.study.period.status(now))
