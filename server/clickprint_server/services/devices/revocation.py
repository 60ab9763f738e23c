"""Revoking a device: its token stops working, and what it sent stays."""

from clickprint_consent.entries import EntryKind
from clickprint_server.services.consent import log
from clickprint_server.storage import journal
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.devices import Device


def revoke(device: Device, actor: str) -> None:
    journal.commit(journal.Kind.REVOCATION, actor, device=device.id)


def apply_revocation(record: journal.Record) -> None:
    device = db.session.get(Device, record["device"])
    if device is None or device.token_hash is None:
        return
    device.token_hash = None
    log.append_about(
        device.participant, EntryKind.DEVICE_REVOKED, record["actor"], at=record["at"], device=device.id
    )
