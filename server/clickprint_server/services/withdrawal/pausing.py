"""A pause that the collector enforces for all of a participant's devices, until they resume."""

from clickprint_consent.entries import EntryKind
from clickprint_consent.states import Status
from clickprint_server.services.consent import grants
from clickprint_server.services.withdrawal.stopping import log_record
from clickprint_server.storage import journal
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.participants import Participant


def pause(participant: Participant, actor: str) -> None:
    with writing():
        if participant.may_become(Status.SUSPENDED):
            journal.commit(journal.Kind.PAUSE, actor, participant=participant.id, paused=True)


def resume(participant: Participant, actor: str) -> None:
    with writing():
        if participant.may_become(Status.ACTIVE):
            journal.commit(journal.Kind.PAUSE, actor, participant=participant.id, paused=False)


def apply_pause(record: journal.Record) -> None:
    participant = db.session.get(Participant, record["participant"])
    status = Status.SUSPENDED if record["paused"] else Status.ACTIVE
    if participant and participant.may_become(status):
        with grants.changing(participant) as consent:
            consent.become(status, record["at"])
        log_record(participant, EntryKind.PAUSE if record["paused"] else EntryKind.RESUME, record)
