"""Pairing a browser with an enrolment."""

import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from clickprint_consent.entries import EntryKind
from clickprint_consent.states import Status
from clickprint_server.core import clock
from clickprint_server.core.errors import ApiError
from clickprint_server.core.tokens import new_token, token_hash
from clickprint_server.services.consent import log
from clickprint_server.services.participants import codes
from clickprint_server.services.participants.enrolment import by_recovery_code
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.devices import Device
from clickprint_server.storage.tables.participants import Participant


def devices_of(participant: Participant) -> Sequence[Device]:
    query = sa.select(Device).filter_by(participant_id=participant.id).order_by(Device.paired_at)
    return db.session.scalars(query).all()


def invited(participant_id: str, code: str) -> Participant:
    """The participant whom a pairing code would join."""
    participant = codes.owner(code, codes.Use.PAIRING)
    if participant is None or participant.id != participant_id:
        raise ApiError(
            403, "bad_code", "This pairing code is used or too old. Start again from the study's page."
        )
    if participant.status(clock.now()) != Status.ACTIVE:
        raise ApiError(403, "bad_code", "This enrolment is not recording, so no browser can be added.")
    return participant


def pair(
    *, participant: str, code: str, shared: bool, sent_at: int, recovery_code: str | None
) -> tuple[Device, str]:
    """Add a device, and return it with its token."""
    token = new_token()
    with writing():
        now, person = clock.now(), invited(participant, code)
        if devices_of(person) and by_recovery_code(recovery_code or "") is not person:
            raise ApiError(
                403, "bad_recovery_code", "A further browser needs this enrolment's recovery code."
            )
        codes.redeem(code, codes.Use.PAIRING)
        device = Device(
            id=secrets.token_hex(8),
            participant=person,
            token_hash=token_hash(token),
            shared=shared,
            paired_at=now,
            seen_at=now,
            skew=sent_at - now,
        )
        db.session.add(device)
        log.append_about(person, EntryKind.DEVICE_PAIRED, log.PARTICIPANT, device=device.id)
    return device, token
