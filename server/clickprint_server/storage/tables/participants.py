"""Participants, their grants of consent, and their single-use codes."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from clickprint_consent.states import GrantPeriod, Status, participant_status
from clickprint_server.storage.database import Model
from clickprint_server.storage.tables.studies import Study, Version


class Participant(Model):
    """After an erasure this row stays, with the grants, as the record of consent."""

    __tablename__ = "participants"

    id: Mapped[str] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(sa.ForeignKey("studies.id"), index=True)
    own_status: Mapped[str] = mapped_column(default=Status.ACTIVE)
    rehearsal: Mapped[bool]
    language: Mapped[str]
    enrolled_at: Mapped[int]
    withdrawn_at: Mapped[int | None]
    agreed_until: Mapped[int | None]
    """The end of recording that they agreed to. Extending the study does not move it."""
    answered_version: Mapped[int] = mapped_column(default=0)
    """The number of the newest version that they have agreed to, declined or been shown."""
    browsing_expired_at: Mapped[int | None]
    identity_expired_at: Mapped[int | None]
    recovery_hash: Mapped[str | None] = mapped_column(unique=True)
    session_salt: Mapped[str | None]
    """Part of each sign-in's cookie, so that changing it signs them out everywhere."""
    arm: Mapped[str | None]
    """Drawn once, as they first agree to terms that have arms. It outlasts an erasure, for the flow."""
    sequence: Mapped[str | None]
    """Names the sequence of blocks that their arm came from: one for each set of arms and stratum."""

    study: Mapped[Study] = relationship()
    grants: Mapped[list["Grant"]] = relationship(order_by="Grant.id", back_populates="participant")

    def status(self, now: int) -> Status:
        return participant_status(Status(self.own_status), self.agreed_until, self.study.period, now)

    def may_become(self, status: Status) -> bool:
        return Status(self.own_status).may_become(status)

    @property
    def has_withdrawn(self) -> bool:
        return not self.may_become(Status.STOPPED)

    @property
    def browsing_gone(self) -> bool:
        return self.own_status == Status.ERASED or self.browsing_expired_at is not None

    @property
    def agreements(self) -> list["Grant"]:
        """The grants that they gave themselves, oldest first."""
        return [grant for grant in self.grants if grant.log_position is not None]


class Grant(Model):
    """One stretch of a participant's consent to one version. Data keeps the permissions of its grant.

    A grant begins with an agreement, or continues one after a pause or a narrowing amendment.
    """

    __tablename__ = "grants"

    id: Mapped[int] = mapped_column(primary_key=True)
    participant_id: Mapped[str] = mapped_column(sa.ForeignKey("participants.id"), index=True)
    version_id: Mapped[int] = mapped_column(sa.ForeignKey("versions.id"))
    choices: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The optional choices, from name to yes or no."""
    starts_at: Mapped[int]
    ends_at: Mapped[int | None]
    log_position: Mapped[int | None]
    """The agreement's entry in the log. None for a grant that continues an earlier agreement."""
    signature: Mapped[bytes | None]
    """The typed name, under the identity key."""

    participant: Mapped[Participant] = relationship(back_populates="grants")
    version: Mapped[Version] = relationship()

    @property
    def period(self) -> GrantPeriod:
        return GrantPeriod(self.starts_at, self.ends_at, self.participant.study.period)


class PanelLink(Model):
    """What ties a participant to a person outside the study. It has a retention date of its own."""

    __tablename__ = "panel_links"

    participant_id: Mapped[str] = mapped_column(sa.ForeignKey("participants.id"), primary_key=True)
    lookup: Mapped[str] = mapped_column(unique=True)
    """A keyed hash of the study and the panel id."""
    sealed: Mapped[bytes]

    participant: Mapped[Participant] = relationship()


class OneTimeCode(Model):
    __tablename__ = "one_time_codes"
    __table_args__ = {"info": {"transient": True}}  # noqa: RUF012

    hash: Mapped[str] = mapped_column(primary_key=True)
    purpose: Mapped[str]
    participant_id: Mapped[str] = mapped_column(sa.ForeignKey("participants.id"), index=True)
    expires_at: Mapped[int]

    participant: Mapped[Participant] = relationship()
