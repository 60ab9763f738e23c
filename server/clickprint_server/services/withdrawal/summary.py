"""What an erasure's receipt says: what went, what stays and until when, and who had a copy."""

from dataclasses import dataclass

from clickprint_consent.checkpoints import Proof
from clickprint_consent.states import DAY_MS
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.consent import log
from clickprint_server.services.exports.register import Copy, recipients_of
from clickprint_server.services.retention_dates.schedule import Schedule
from clickprint_server.services.withdrawal import stores
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.withdrawal import Erasure


@dataclass(frozen=True)
class Summary:
    erased_at: int
    erasure: Erasure | None
    """None where the browsing went on its retention date."""
    kept: set[str]
    """The tables that still hold something of theirs."""
    identity_until: int | None
    consent_until: int | None
    """None while the study has no end."""
    key_backups_until: int
    """When the last copy of their key is gone from the keys' backups."""
    copies: list[Copy]
    proof: Proof | None


def summary_of(participant: Participant) -> Summary | None:
    """None unless their browsing is gone."""
    erasure = db.session.get(Erasure, participant.id)
    erased_at = participant.withdrawn_at if erasure else participant.browsing_expired_at
    if erased_at is None:
        return None
    schedule, has_end = Schedule.of(participant.study), participant.study.ends_at is not None
    return Summary(
        erased_at=erased_at,
        erasure=erasure,
        kept=stores.occupied_tables(participant.id),
        identity_until=schedule.due(participant, "identity") if has_end else None,
        consent_until=schedule.due(participant, "consent") if has_end else None,
        key_backups_until=erased_at + current_deployment().settings["key_backup_days"] * DAY_MS,
        copies=recipients_of(participant),
        proof=log.proof(participant.study_id, erasure.log_position) if erasure else None,
    )
