"""Erasing a participant: their key first, which makes every copy unreadable, and then their rows.

The journal's record comes before either, so an erasure that a crash cuts short is finished on replay.
"""

from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from clickprint_consent.entries import EntryKind
from clickprint_consent.states import Status
from clickprint_server.core import clock
from clickprint_server.services.consent import log
from clickprint_server.services.exports.register import recipients_of
from clickprint_server.services.monitoring import coverage
from clickprint_server.services.withdrawal import stores
from clickprint_server.services.withdrawal.stopping import end_consent
from clickprint_server.storage import journal, key_backup
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import RESTORE_KEYS, Purpose, current_keys
from clickprint_server.storage.tables.browsing import Batch
from clickprint_server.storage.tables.devices import Device
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.withdrawal import ErasedToken, Erasure


def erase(participant: Participant, actor: str) -> list[str]:
    """Erase, then check each store. Returns what is left, which should be nothing. Safe to repeat."""
    # Days earn payment, and only the key can count them. The bulk is counted before others have to wait.
    coverage.catch_up(Participant.id == participant.id)
    with writing():
        if participant.own_status != Status.ERASED:
            coverage.catch_up(Participant.id == participant.id)
            journal.commit(
                journal.Kind.ERASURE, actor, participant=participant.id, tokens=_tokens(participant)
            )
    return check(participant)


def apply_erasure(record: journal.Record) -> None:
    current_keys().destroy(record["participant"], Purpose.BROWSING)
    participant = db.session.get(Participant, record["participant"])
    if participant is None or participant.own_status == Status.ERASED:
        return
    events = db.session.scalar(sa.select(sa.func.sum(Batch.size)).filter_by(participant_id=participant.id))
    position = end_consent(participant, Status.ERASED, EntryKind.ERASURE, record)
    participant.recovery_hash = None
    wipe_browsing(participant, record["tokens"])
    db.session.add(
        Erasure(
            participant_id=participant.id,
            events=int(events or 0),
            devices=len(record["tokens"]),
            log_position=position,
        )
    )


def wipe_browsing(participant: Participant, tokens: list[str] | None = None) -> None:
    """Empty every store of their browsing. ``tokens`` are of devices that a restored database may lack."""
    current_keys().destroy(participant.id, Purpose.BROWSING)
    for token in {*(tokens or ()), *_tokens(participant)}:
        db.session.merge(ErasedToken(hash=token, participant_id=participant.id))
    stores.forget(participant)


def check(participant: Participant) -> list[str]:
    """Log that every store is empty, once it is. Whatever is found is wiped again first.

    Until then, and while it `waits_for` something, the erasure is open.
    """
    with writing():
        erasure = db.session.get_one(Erasure, participant.id)
        if left := stores.leftovers(participant):
            wipe_browsing(participant)
            left = stores.leftovers(participant)
        if not left and erasure.checked_at is None and _reaches_backups(participant):
            erasure.checked_at = clock.now()
            log.append_about(participant, EntryKind.ERASURE_CHECKED, log.SYSTEM)
    return left


def waits_for(participant: Participant) -> str | None:
    """What keeps an erasure open that the collector cannot put right by itself, and the remedy."""
    keys = current_keys()
    if not keys.is_usable(participant.id, Purpose.IDENTITY) and recipients_of(participant):
        identity = keys.path(participant.id, Purpose.IDENTITY)
        return f"Those who hold exports cannot be told of it without the key {identity}; {RESTORE_KEYS}."
    return key_backup.obstacle_to_destroying(keys.path(participant.id, Purpose.BROWSING))


def open_erasures() -> Sequence[Participant]:
    unchecked = sa.select(Participant).join(Erasure).where(Erasure.checked_at.is_(None))
    return db.session.scalars(unchecked.order_by(Participant.id)).all()


def finish_interrupted() -> None:
    """Complete the erasures of a process that died, and those that could not reach the keys' backup."""
    journal.replay()
    for participant in open_erasures():
        check(participant)


def _reaches_backups(participant: Participant) -> bool:
    if waits_for(participant):
        with suppress(OSError):
            key_backup.update()
    return waits_for(participant) is None


def _tokens(participant: Participant) -> list[str]:
    query = sa.select(Device.token_hash).filter_by(participant_id=participant.id)
    return [token for token in db.session.scalars(query) if token]
