"""Taking in a browser's earlier history. Its visits are stored as navigations that are numbered below zero.

A visit is known by its millisecond on the browser's clock. So it is stored once, whether a request is
repeated, the extension is installed again, or a second browser has the same history.
"""

from typing import Any

import sqlalchemy as sa

from clickprint_consent.donation import donatable_times
from clickprint_consent.events import MAX_DONATED, NAVIGATION
from clickprint_consent.states import CLOCK_TOLERANCE, Status
from clickprint_server.core import clock
from clickprint_server.core.errors import ApiError
from clickprint_server.services.browsing.columns import Columns
from clickprint_server.services.browsing.deleted import deletions_of
from clickprint_server.services.browsing.store import opened_batches, sealed_row
from clickprint_server.services.consent.grants import consent_of
from clickprint_server.services.devices import allowance
from clickprint_server.services.devices.authentication import device_for
from clickprint_server.services.studies.policies import capture_for
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import Purpose, current_keys
from clickprint_server.storage.tables.browsing import DONATED, Batch
from clickprint_server.storage.tables.devices import Device


def offer_to(device: Device) -> dict[str, int] | None:
    """The ``start`` and ``end`` of what this device may donate now, and how many visits it has ``stored``."""
    times = _donatable(device)
    return {"start": times[0], "end": times[-1], "stored": _count(device)} if times else None


def donate(presented: str, *, visits: Columns, skew: int, sent_at: int) -> dict[str, int]:
    """Store what is new and allowed among a device's earlier visits."""
    with writing():
        device, now = device_for(presented), clock.now()
        if not (times := _donatable(device)):
            raise ApiError(403, "outside_consent", "No earlier history may be donated from this browser.")
        measured = sent_at - now
        if abs(measured - skew) > CLOCK_TOLERANCE:
            raise ApiError(503, "clock_in_doubt", "A clock has moved; check in again.", retry_after=0)
        allowed = _allowed(device, visits, times, skew)
        known = _stored_times(device.participant_id, visits["time"])
        new = {visits["time"][row]: row for row in allowed if visits["time"][row] not in known}
        if new:
            columns = {name: [column[new[time]] for time in sorted(new)] for name, column in visits.items()}
            _store(device, columns, skew=skew, arrival_skew=measured, received_at=now)
    return {
        "stored": len(new),
        "repeated": len(allowed) - len(new),
        "refused": len(visits["time"]) - len(allowed),
    }


def _donatable(device: Device) -> range:
    participant = device.participant
    policy = capture_for(participant.grants[-1].version.policy_digest).policy
    if not policy.history_days or device.shared or participant.status(clock.now()) != Status.ACTIVE:
        return range(0)
    consent = consent_of(participant)
    return donatable_times(consent, consent.spans[-1], policy)


def _count(device: Device) -> int:
    sizes = sa.select(sa.func.sum(Batch.size)).where(Batch.device_id == device.id, DONATED)
    return int(db.session.scalar(sizes) or 0)


def _allowed(device: Device, visits: Columns, times: range, skew: int) -> list[int]:
    """The rows that lie in the period, keep to the policy, and that the person has not deleted."""
    capture = capture_for(device.participant.grants[-1].version.policy_digest)
    # They have no numbers yet, so only a deletion's times count.
    deleted = {row for one in deletions_of(device.participant_id) for row in one.rows(visits, skew, "", 0)}
    return [
        row
        for row, (time, url) in enumerate(zip(visits["time"], visits["url"], strict=True))
        if time - skew in times and row not in deleted and capture.permits(url)
    ]


def _stored_times(participant_id: str, times: list[int]) -> set[int]:
    """The times, on their own browsers' clocks, of the donated visits that lie among these."""
    low, high = min(times, default=0), max(times, default=0)
    near = (Batch.earliest + Batch.skew <= high, Batch.latest + Batch.skew >= low)
    return {time for _, columns in opened_batches(participant_id, DONATED, *near) for time in columns["time"]}


def _store(device: Device, columns: Columns, **arrival: Any) -> None:
    ends = sa.select(sa.func.max(Batch.first + Batch.size)).where(Batch.device_id == device.id, DONATED)
    first, size = int(db.session.scalar(ends) or -MAX_DONATED), len(columns["time"])
    if first + size > 0:
        raise ApiError(413, "too_large", f"A browser may donate up to {MAX_DONATED:,} visits.")
    row = sealed_row(
        current_keys().cipher(device.participant_id, Purpose.BROWSING),
        columns | {"kind": [NAVIGATION] * size},
        participant_id=device.participant_id,
        device_id=device.id,
        grant_id=device.participant.grants[-1].id,
        first=first,
        **arrival,
    )
    for name, spent in allowance.spend(device, [row], row["received_at"]).items():
        setattr(device, name, spent)
    db.session.execute(sa.insert(Batch), [row])
