"""Carrying out retention: announcing what is near its date, and destroying what is past it."""

from collections.abc import Iterable
from functools import partial

import sqlalchemy as sa

from clickprint_consent.entries import EntryKind
from clickprint_server.services.consent import grants, log
from clickprint_server.services.jobs.queue import discard_uploads
from clickprint_server.services.monitoring import coverage
from clickprint_server.services.retention_dates import announcements, schedule
from clickprint_server.services.retention_dates.contact import remember_contact
from clickprint_server.services.retention_dates.schedule import Expiry
from clickprint_server.services.withdrawal import stores
from clickprint_server.services.withdrawal.erasure import wipe_browsing
from clickprint_server.storage import journal
from clickprint_server.storage.database import db
from clickprint_server.storage.keys import Purpose, current_keys
from clickprint_server.storage.tables.browsing import Batch
from clickprint_server.storage.tables.participants import PanelLink, Participant
from clickprint_server.storage.tables.studies import Study

_AT_ONCE = 50
"""Participants per transaction, so that the uploads of other studies wait only briefly."""


def carry_out(study: Study) -> None:
    """Keep the study's notices up, and destroy what is past its date once its notice has run."""
    remember_contact(study)
    expiries = schedule.announced(study)
    announcements.post(schedule.scope(study), expiries)
    is_waiting = False
    for notice in announcements.notices(schedule.scope(study), expiries):
        # The consent records take everything else with them.
        if notice.has_run and not (is_waiting and notice.destruction.what == "consent"):
            expire(study, notice.destruction, log.SYSTEM)
        else:
            is_waiting = True
            announcements.log(notice, study.id)


def expire(study: Study, expiry: Expiry, actor: str) -> None:
    """Destroy these records now."""
    commit = partial(journal.commit, journal.Kind.EXPIRY, actor, study=study.id, what=expiry.what)
    people = list(expiry.grants)
    # Days earn payment, and only the browsing key can count them.
    coverage.catch_up(Participant.study_id == study.id)
    if expiry.what == schedule.EARLIER_BROWSING:
        for person in people:
            for grant_id in expiry.grants[person]:
                commit(participants=[person], grant=grant_id)
        return
    for start in range(0, len(people), _AT_ONCE):
        commit(participants=people[start : start + _AT_ONCE])


def apply_expiry(record: journal.Record) -> None:
    what, at = record["what"], record["at"]
    for purpose in {"browsing": [Purpose.BROWSING], "consent": list(Purpose)}.get(what, []):
        for participant_id in record["participants"]:
            current_keys().destroy(participant_id, purpose)
    people = db.session.scalars(
        sa.select(Participant).where(Participant.id.in_(record["participants"]))
    ).all()
    if not people:
        return
    discard_uploads(people[0].study, "Some of the study's data reached its retention date")
    ids = sorted(person.id for person in people)
    if what == "consent":
        log.remove_bodies(record["study"], ids, record["actor"], at)
        _drop(people)
        return
    log.append(record["study"], EntryKind.EXPIRY, record["actor"], at=at, what=what, participants=ids)
    for person in people:
        if what == "identity":
            person.identity_expired_at = at
            db.session.execute(sa.delete(PanelLink).filter_by(participant_id=person.id))
        elif what == "browsing":
            person.browsing_expired_at = at
            with grants.changing(person) as consent:
                consent.expire(at)
            wipe_browsing(person)
        else:
            _drop_earlier_browsing(person, record["grant"])


def _drop(people: Iterable[Participant]) -> None:
    for person in people:
        stores.delete_rows(person.id)
        for row in (*person.grants, person):
            db.session.expunge(row)


def _drop_earlier_browsing(person: Participant, grant_id: int) -> None:
    """Their later browsing still needs the key, so only the rows go, and the files made from them."""
    db.session.execute(sa.delete(Batch).filter_by(participant_id=person.id, grant_id=grant_id))
    stores.forget_files(person)
