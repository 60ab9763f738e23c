"""What can name a participant: their panel id and their signature. Both sit under the identity key.

Each look-up by staff is an entry in the consent log.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from clickprint_consent.entries import EntryKind
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import Cipher, MissingKeyError, Purpose, current_keys
from clickprint_server.storage.tables.participants import Grant, PanelLink, Participant
from clickprint_server.storage.tables.studies import Study


def store(participant: Participant, panel_id: str) -> None:
    with writing():
        lookup = _lookup(participant.study_id, panel_id)
        sealed = _cipher(participant.id).seal(panel_id.strip(), "panel-id")
        db.session.add(PanelLink(participant_id=participant.id, lookup=lookup, sealed=sealed))


def owner(study: Study, panel_id: str) -> Participant | None:
    """Who enrolled with this panel id. It is for the collector's own use, and is shown to nobody."""
    lookup = _lookup(study.id, panel_id)
    return db.session.scalar(sa.select(Participant).join(PanelLink).where(PanelLink.lookup == lookup))


def linked(study: Study, *, except_by: Iterable[str]) -> set[str]:
    """The ids of the participants who have a panel id other than these. No panel id is revealed."""
    left_out = {_lookup(study.id, panel_id) for panel_id in except_by}
    return {link.participant_id for link in _links(study.id) if link.lookup not in left_out}


def own(participant: Participant) -> str | None:
    """A person's panel id, for their own pages. Staff go through `reveal`."""
    link = db.session.get(PanelLink, participant.id)
    return _cipher(participant.id).open(link.sealed, "panel-id") if link else None


def match(study: Study, panel_ids: Iterable[str], actor: str, reason: str) -> dict[str, str]:
    """The participant's id for each of these panel ids that has one."""
    owners = {link.lookup: link.participant_id for link in _links(study.id)}
    found = {given: owners.get(_lookup(study.id, given)) for given in panel_ids}
    matched = {given: participant_id for given, participant_id in found.items() if participant_id}
    _record(study.id, matched.values(), actor, reason)
    return matched


def reveal(participants: Iterable[Participant], actor: str, reason: str) -> dict[str, str]:
    """The panel id of each of these participants who has one."""
    revealed = {}
    for study_id, people in groupby(participants, lambda participant: participant.study_id):
        wanted = {participant.id for participant in people}
        links = [link for link in _links(study_id) if link.participant_id in wanted]
        if links:
            _record(study_id, (link.participant_id for link in links), actor, reason)
        for link in links:
            # One damaged key must not hold up a list, or everybody's pay. `clickprint doctor` names it.
            with suppress(MissingKeyError, InvalidTag):
                revealed[link.participant_id] = _cipher(link.participant_id).open(link.sealed, "panel-id")
    return revealed


def reveal_signatures(participant: Participant, actor: str, reason: str) -> list[str]:
    signatures = list(filter(None, map(signature_of, participant.agreements)))
    if signatures:
        _record(participant.study_id, [participant.id], actor, reason)
    return signatures


def seal_signature(participant: Participant, name: str) -> bytes:
    return _cipher(participant.id).seal(name, "signature")


def signature_of(grant: Grant) -> str | None:
    """For the signer's own receipt. Staff go through `reveal_signatures`."""
    return _cipher(grant.participant_id).open(grant.signature, "signature") if grant.signature else None


def _links(study_id: str) -> Sequence[Any]:
    query = sa.select(PanelLink.participant_id, PanelLink.lookup, PanelLink.sealed).join(Participant)
    return db.session.execute(query.where(Participant.study_id == study_id)).all()


def _record(study_id: str, participant_ids: Iterable[str], actor: str, reason: str) -> None:
    if not reason.strip():
        raise RefusedError("Say why you look this up; the reason goes into the consent log.")
    log.append(
        study_id, EntryKind.IDENTITY_LOOKUP, actor, participants=sorted({*participant_ids}), reason=reason
    )


def _lookup(study_id: str, panel_id: str) -> str:
    return current_keys().derive(f"panel/{study_id}/{panel_id.strip().casefold()}").hex()


def _cipher(participant_id: str) -> Cipher:
    return current_keys().cipher(participant_id, Purpose.IDENTITY)
