"""Deleting a visit, a site or a span of time from one participant's browsing."""

from dataclasses import replace

import sqlalchemy as sa

from clickprint_consent.entries import EntryKind
from clickprint_server.core import clock
from clickprint_server.services.browsing.deleted import Deleted, SiteHashes, deletions_of, opened
from clickprint_server.services.browsing.selection import Selection, is_span, stored_numbers
from clickprint_server.services.browsing.store import blank_stored
from clickprint_server.services.jobs.erasing import forget_deleted
from clickprint_server.services.withdrawal.stopping import log_record
from clickprint_server.storage import journal
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import Purpose, current_keys
from clickprint_server.storage.tables.browsing import DONATED, Batch
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.withdrawal import Deletion

_AFTER_A_SPAN = 2 * clock.MINUTE
"""The event that shows a visit to have lasted into a span comes within this time of the span's end."""


def delete(participant: Participant, selection: Selection, actor: str) -> bool:
    """Delete what is selected, both stored and yet to be sent, and leave later browsing alone.

    Returns whether any stored visit matched.
    """
    # Read before the lock is taken. What arrives meanwhile is covered by its time.
    numbers = stored_numbers(participant.id, selection.covers, selection.start, selection.end)
    with writing():
        if participant.browsing_gone:
            return False
        hashes = SiteHashes(participant.id)
        site_hash, end = selection.site and hashes.of(selection.site), min(selection.end, clock.now())
        _commit(participant, Deleted(site_hash, selection.start, end, numbers, hashes), actor)
    return bool(numbers)


def delete_donated(participant: Participant, actor: str) -> None:
    """Delete all of their earlier history, if they have donated any. The caller holds the write lock."""
    if db.session.scalar(sa.select(sa.exists().where(Batch.participant_id == participant.id, DONATED))):
        before = Deleted(None, None, participant.enrolled_at - 1, {}, SiteHashes(participant.id))
        _commit(participant, before, actor)


def follow_upload(participant_id: str, earliest: int, latest: int) -> None:
    """Take the visits that newly arrived events show to have lasted into a deleted span."""
    for span in deletions_of(participant_id):
        is_touched = earliest <= span.end + _AFTER_A_SPAN and latest >= (span.start or 0)
        if is_touched and is_span(span.start, span.end):
            numbers = stored_numbers(participant_id, span.covers, span.start, span.end)
            with writing():
                participant = db.session.get_one(Participant, participant_id)
                if numbers and not participant.browsing_gone:
                    # With no time of its own, it is no second span to follow.
                    further = replace(span, start=0, end=0, numbers=numbers)
                    _commit(participant, further, "system", completes=True)


def apply_deletion(record: journal.Record) -> None:
    participant = db.session.get(Participant, record["participant"])
    if participant is None or current_keys().is_destroyed(participant.id, Purpose.BROWSING):
        return
    deletion = Deletion(participant_id=participant.id, sealed=bytes.fromhex(record["sealed"]))
    if (stored_since := blank_stored(participant.id, *opened(participant.id, deletion.sealed))) is not None:
        forget_deleted(participant, stored_since)
    db.session.add(deletion)
    if not record.get("completes"):
        log_record(participant, EntryKind.DELETION, record)


def _commit(participant: Participant, deleted: Deleted, actor: str, **fields: bool) -> None:
    sealed = deleted.sealed(participant.id).hex()
    journal.commit(journal.Kind.DELETION, actor, participant=participant.id, sealed=sealed, **fields)
