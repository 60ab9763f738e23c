"""Studies, their consent versions and their frozen capture policies."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from clickprint_consent.states import StudyPeriod
from clickprint_server.storage.database import Model


class VersionState(StrEnum):
    DRAFT = "draft"
    APPROVED = "approved"
    ACTIVE = "active"
    SUPERSEDED = "superseded"


class Study(Model):
    __tablename__ = "studies"

    id: Mapped[str] = mapped_column(primary_key=True)
    """The name of the study's folder."""
    settings: Mapped[dict[str, Any]]
    """``study.toml`` as last read. What participants agree to is in a version, never here."""
    simulated: Mapped[bool] = mapped_column(default=False)
    """The demo's study."""
    own_extension: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    """It began in format 1, so its participants' extension has another id than the lab's."""
    ends_at: Mapped[int | None]
    """The active version's end, or the moment of closing."""
    closed_at: Mapped[int | None]
    last_contact_at: Mapped[int | None]
    """Stands in for the end of a study that has none, so that retention still runs out."""
    approved_until: Mapped[int | None]
    breaks: Mapped[list[Any]] = mapped_column(default=list)
    recipient_groups: Mapped[list[Any]] = mapped_column(default=list)
    """The names of the outside recipients in the version on offer."""

    @property
    def name(self) -> str:
        return str(self.settings["study"]["name"])

    @property
    def period(self) -> StudyPeriod:
        return StudyPeriod(self.ends_at, self.approved_until, self.breaks, self.closed_at is not None)


class Policy(Model):
    __tablename__ = "policies"

    digest: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[dict[str, Any]]


class Version(Model):
    """Terms that never change, and where they stand with the board."""

    __tablename__ = "versions"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(sa.ForeignKey("studies.id"), index=True)
    digest: Mapped[str]
    terms: Mapped[dict[str, Any]]
    policy_digest: Mapped[str] = mapped_column(sa.ForeignKey("policies.digest"))
    state: Mapped[str] = mapped_column(default=VersionState.DRAFT)
    number: Mapped[int | None]
    """Counts approved versions from 1. A draft has none."""
    approval: Mapped[dict[str, Any] | None]
    """``protocol``, ``on``, ``expires`` and ``exempt``."""
    amendment: Mapped[str | None]
    """How it amends the version that was active before it, if one was."""
    shortcomings: Mapped[list[Any]] = mapped_column(default=list)
    """What `clickprint study check` found in the files that it was taken from."""
    created_at: Mapped[int]
    activated_at: Mapped[int | None]


class StudyFileCopy(Model):
    """A file of a study's folder, as it was when the study could last be read."""

    __tablename__ = "study_files"

    study: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]
