"""Suspending, resuming and closing a study. Each goes through the journal, so no restore undoes it."""

from clickprint_consent.entries import EntryKind
from clickprint_consent.states import Status, earliest_of
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.storage import journal
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.studies import Study

MAX_REASON = 500


def suspend(study: Study, actor: str, reason: str = "") -> None:
    """Stop all recording and enrolment until `resume`."""
    if len(reason) > MAX_REASON:
        raise RefusedError(f"Give the reason in up to {MAX_REASON} characters.")
    with writing():
        if study.period.is_suspended:
            raise RefusedError(f"The study {study.id} is suspended already.")
        _change(study, EntryKind.STUDY_SUSPENDED, actor, reason.strip())


def resume(study: Study, actor: str) -> None:
    with writing():
        if not study.period.is_suspended:
            raise RefusedError(
                f"The study {study.id} is not suspended. A lapsed approval takes `clickprint study renew`."
            )
        _change(study, EntryKind.STUDY_RESUMED, actor)


def after_resuming(study: Study) -> str:
    """What a resumed study does, in a sentence. It need not be recording."""
    return (
        "The suspension is over, "
        + {
            Status.ACTIVE: "and the study is recording again.",
            Status.SUSPENDED: "but nothing is recorded: the board's approval has lapsed. "
            "Record its renewal on the page Approval, or with `clickprint study renew`.",
            Status.COMPLETED: "but nothing is recorded: the study has ended.",
        }[study.period.status(clock.now())]
    )


def close(study: Study, actor: str) -> None:
    """End recording for good. The data stays until its retention date, which counts from now."""
    with writing():
        _change(study, EntryKind.STUDY_CLOSED, actor)


def _change(study: Study, kind: EntryKind, actor: str, reason: str = "") -> None:
    if study.closed_at:
        raise RefusedError(f"The study {study.id} is closed, and cannot be changed.")
    journal.commit(journal.Kind.STUDY_STATE, actor, study=study.id, change=kind, reason=reason)


def apply_change(record: journal.Record) -> None:
    study, kind, at = db.session.get(Study, record["study"]), EntryKind(record["change"]), record["at"]
    if study is None:
        return
    if kind == EntryKind.STUDY_CLOSED:
        study.closed_at, study.ends_at = at, earliest_of(study.ends_at, at)
    else:
        period = study.period.suspended(at) if kind == EntryKind.STUDY_SUSPENDED else study.period.resumed(at)
        study.breaks = list(period.breaks)
    log.append(study.id, kind, record["actor"], at=at, reason=record["reason"])
