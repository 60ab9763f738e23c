"""Accounts, their roles, and the links that let somebody in."""

from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from clickprint_server.storage.database import Model
from clickprint_server.storage.tables.studies import Study


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    COORDINATOR = "coordinator"
    ANALYST = "analyst"
    AUDITOR = "auditor"


class LinkUse(StrEnum):
    INVITATION = "invitation"
    PASSWORD = "password"
    DEMO = "demo"


class Account(Model):
    """Never deleted, so that a name in the consent log means one person for ever."""

    __tablename__ = "accounts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    session_salt: Mapped[str]
    """Part of each sign-in's cookie, so that changing it signs the account out everywhere."""
    totp_sealed: Mapped[bytes | None]
    totp_step: Mapped[int] = mapped_column(default=0)
    """The time step of the last code that was accepted, which is never accepted again."""
    administers: Mapped[bool] = mapped_column(default=False, server_default=sa.false())
    """Whether this is an administrator of the deployment."""

    memberships: Mapped[list["Membership"]] = relationship(
        back_populates="account", order_by="Membership.study_id"
    )

    @property
    def actor(self) -> str:
        return f"staff:{self.name}"


class Membership(Model):
    __tablename__ = "memberships"

    account_id: Mapped[int] = mapped_column(sa.ForeignKey("accounts.id"), primary_key=True)
    study_id: Mapped[str] = mapped_column(sa.ForeignKey("studies.id"), primary_key=True)
    role: Mapped[str]

    account: Mapped[Account] = relationship(back_populates="memberships")
    study: Mapped[Study] = relationship()


class StaffLink(Model):
    __tablename__ = "staff_links"

    hash: Mapped[str] = mapped_column(primary_key=True)
    use: Mapped[str]
    expires_at: Mapped[int]
    account_id: Mapped[int] = mapped_column(sa.ForeignKey("accounts.id"))
    """Whom the link lets in or, for an invitation, who made it."""
    study_id: Mapped[str | None] = mapped_column(sa.ForeignKey("studies.id"))
    role: Mapped[str | None]

    account: Mapped[Account] = relationship()
    study: Mapped[Study | None] = relationship()
