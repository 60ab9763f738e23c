"""Where a study stands with its ethics board: what holds, what waits, and what its files still lack."""

from dataclasses import dataclass
from typing import Any, Self

from clickprint_consent.amendments import Widening
from clickprint_consent.entries import EntryKind
from clickprint_server.services.consent import log
from clickprint_server.services.payments import ledger
from clickprint_server.services.retention_dates import preview
from clickprint_server.services.studies import versions
from clickprint_server.services.surveys import schedule
from clickprint_server.storage.tables.log import LogEntry
from clickprint_server.storage.tables.studies import Study, Version, VersionState


@dataclass(frozen=True)
class Proposal:
    """A version that does not hold yet, and what activating it would do."""

    version: Version
    dates: list[str]
    widenings: list[Widening]
    """Why it forces re-consent, if it does."""
    brought_nearer: list[str]

    @classmethod
    def of(cls, study: Study, version: Version) -> Self:
        active = versions.latest_version(study, VersionState.ACTIVE)
        return cls(
            version,
            preview.dates(study, version),
            versions.widenings_between(active, version) if active else [],
            preview.brought_nearer(study, active, version) if active else [],
        )


@dataclass(frozen=True)
class Review:
    """By the study's files as they were last read."""

    active: Version | None
    approved: Proposal | None
    """It waits to be activated."""
    draft: Proposal | None
    """The files, where they differ from what was last approved."""
    obstacles: list[str]
    """Surveys and messages that can never be offered."""
    currency_conflict: str | None

    @classmethod
    def of(cls, study: Study) -> Self:
        approved = versions.latest_version(study, VersionState.APPROVED)
        draft = versions.unapproved_draft(study)
        return cls(
            versions.latest_version(study, VersionState.ACTIVE),
            Proposal.of(study, approved) if approved else None,
            Proposal.of(study, draft) if draft else None,
            schedule.obstacles(study),
            ledger.currency_conflict(study),
        )


def packets_of(study: Study) -> list[dict[str, Any]]:
    """The log's entry for each packet that was written, oldest first."""
    bodies = (entry.body for entry in log.entries(study.id, LogEntry.participant_id.is_(None)))
    return [body for body in bodies if body and body["kind"] == EntryKind.PACKET]
