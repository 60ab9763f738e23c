"""Stopping: nothing new is recorded, and what was recorded stays."""

from clickprint_consent.entries import EntryKind
from clickprint_consent.states import Status
from clickprint_server.services.consent import grants, log
from clickprint_server.storage import journal
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.participants import Participant


def stop(participant: Participant, actor: str) -> None:
    with writing():
        if not participant.has_withdrawn:
            journal.commit(journal.Kind.STOP, actor, participant=participant.id)


def apply_stop(record: journal.Record) -> None:
    participant = db.session.get(Participant, record["participant"])
    if participant and not participant.has_withdrawn:
        end_consent(participant, Status.STOPPED, EntryKind.STOP, record)


def end_consent(participant: Participant, status: Status, kind: EntryKind, record: journal.Record) -> int:
    """Returns the position of its entry in the log."""
    with grants.changing(participant) as consent:
        consent.become(status, record["at"])
    participant.withdrawn_at = record["at"]
    return log_record(participant, kind, record)


def log_record(participant: Participant, kind: EntryKind, record: journal.Record, **details: str) -> int:
    """Enter what a journal record did to a participant in the consent log, under its actor and time."""
    return log.append_about(participant, kind, record["actor"], at=record["at"], **details)
