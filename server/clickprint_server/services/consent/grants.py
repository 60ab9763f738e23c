"""Storing each participant's `Consent`, whose spans are the rows of `Grant`. The rules are not here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from clickprint_consent.rules import Consent, Span
from clickprint_consent.states import Status
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.participants import Grant, Participant
from clickprint_server.storage.tables.studies import Study, Version


def activated_versions(study_id: str) -> Sequence[Version]:
    query = sa.select(Version).where(Version.study_id == study_id, Version.activated_at.is_not(None))
    return db.session.scalars(query.order_by(Version.number)).all()


def consent_of(participant: Participant, activated: Sequence[Version] | None = None) -> Consent:
    """Give ``activated`` to read the study's versions once for many people."""
    return Consent(
        activated=activated_versions(participant.study_id) if activated is None else activated,
        enrolled_at=participant.enrolled_at,
        rehearsal=participant.rehearsal,
        own_status=Status(participant.own_status),
        agreed_until=participant.agreed_until,
        answered=participant.answered_version,
        browsing_gone=participant.browsing_gone,
        spans=[
            Span(grant.version, grant.choices, grant.starts_at, grant.ends_at, grant.log_position is not None)
            for grant in participant.grants
        ],
    )


@contextmanager
def changing(participant: Participant, activated: Sequence[Version] | None = None) -> Iterator[Consent]:
    """Their consent, which is stored again at the end of the block, in the caller's transaction."""
    consent = consent_of(participant, activated)
    yield consent
    participant.own_status, participant.agreed_until = consent.own_status, consent.agreed_until
    participant.answered_version = consent.answered
    for span, grant in zip_longest(consent.spans, list(participant.grants)):
        if grant is None:
            participant.grants.append(grant := Grant(version=span.version, starts_at=span.start))
        grant.choices, grant.ends_at = span.choices, span.end


def follow_amendment(study: Study, version: Version, now: int) -> None:
    """Apply a newly active version to everybody who is enrolled."""
    query = sa.select(Participant).filter_by(study_id=study.id).options(selectinload(Participant.grants))
    activated = activated_versions(study.id)
    for participant in db.session.scalars(query).all():
        with changing(participant, activated) as consent:
            consent.follow(version, now)
