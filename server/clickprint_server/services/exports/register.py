"""Entering exports in the register, and looking them up. Entries go through the journal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import joinedload, selectinload

from clickprint_consent.entries import EntryKind
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.services.exports import notices
from clickprint_server.storage import journal
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.exports import Export, Inclusion, Notice
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.studies import Study


@dataclass(frozen=True)
class Copy:
    """An export that holds a participant's data, as they may be told of it."""

    export_id: str
    at: int
    recipient: str | None
    """None for the study team."""
    purpose: str
    profile: str
    notice: str | None
    """After an erasure: whether its notice is pending, sent or confirmed. An aggregate needs none."""


def recipients_of(participant: Participant) -> list[Copy]:
    """Who received this person's data, oldest first. It still answers after their erasure."""
    columns = Export.id, Export.at, Export.recipient, Export.purpose, Export.profile, Notice.state
    query = sa.select(*columns).select_from(Inclusion).filter_by(participant_id=participant.id)
    rows = db.session.execute(query.join(Inclusion.export).outerjoin(Inclusion.notice))
    return sorted((Copy(*row) for row in rows), key=lambda copy: copy.at)


def exports_of(study: Study) -> Sequence[Export]:
    """Newest first."""
    query = sa.select(Export).filter_by(study_id=study.id).options(selectinload(Export.notices))
    return db.session.scalars(query.order_by(Export.at.desc(), Export.id)).all()


def inclusions_of(export_id: str) -> Sequence[Inclusion]:
    query = sa.select(Inclusion).filter_by(export_id=export_id).options(joinedload(Inclusion.notice))
    return db.session.scalars(query.order_by(Inclusion.participant_id)).all()


def participants_in(export_id: str) -> list[str]:
    return [inclusion.participant_id for inclusion in inclusions_of(export_id)]


def by_id(export_id: str) -> Export:
    if export := db.session.get(Export, export_id):
        return export
    raise RefusedError(
        f"There is no export {export_id} in this deployment; `clickprint exports list` shows them."
    )


def epsilon_spent(study: Study) -> float:
    """By the study's public exports. A rehearsal's are of test people, and cost nothing."""
    query = sa.select(sa.func.sum(Export.epsilon)).filter_by(study_id=study.id, rehearsal=False)
    return db.session.scalar(query) or 0.0


def enter(actor: str, pseudonyms: Mapping[str, str | None], logged: Mapping[str, Any], **export: Any) -> None:
    """Register an export, given as the columns of `Export`, with the pseudonym of each person in it.

    ``logged`` has what only the consent log keeps: the ``groups``, and the ``budget`` that it counts against.
    """
    sealed = {
        person: pseudonym and notices.seal_pseudonym(export["id"], person, pseudonym).hex()
        for person, pseudonym in sorted(pseudonyms.items())
    }
    journal.commit(journal.Kind.EXPORT, actor, export=export, included=sealed, **logged)


def apply_export(record: journal.Record) -> None:
    """Apply a new export, or a change in the state of its notices."""
    if "state" in record:
        notices.apply_state(record)
        return
    included = record["included"]
    export = Export(at=record["at"], actor=record["actor"], people=len(included), **record["export"])
    if db.session.get(Study, export.study_id) is None or db.session.get(Export, export.id) is not None:
        return
    db.session.add(export)
    log.append(
        export.study_id,
        EntryKind.EXPORT,
        export.actor,
        at=export.at,
        export=export.id,
        profile=export.profile,
        purpose=export.purpose,
        recipient=export.recipient,
        participants=list(included),
        **{name: record[name] for name in ("groups", "budget") if name in record},
        **{name: value for name in ("holds", "epsilon") if (value := getattr(export, name))},
    )
    known = set(db.session.scalars(sa.select(Participant.id).filter_by(study_id=export.study_id)))
    sealed = {person: text and bytes.fromhex(text) for person, text in included.items()}
    db.session.add_all(
        Inclusion(export_id=export.id, participant_id=person, sealed=sealed[person])
        for person in known & set(sealed)
    )
    if unknown := set(sealed) - known:
        # The database was restored from before these people enrolled, so their erasures will find nobody.
        for later in journal.records():
            if later["kind"] == journal.Kind.ERASURE and later["participant"] in unknown:
                notices.write_notice(export, later["participant"], sealed[later["participant"]], later["at"])
