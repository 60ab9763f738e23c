"""The deployment's administrators, who alone create studies and build the extension.

The role opens no study by itself. That takes a role in the study.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from clickprint_consent.entries import EntryKind
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.services.staff import accounts, credentials
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.staff import Account, Role
from clickprint_server.storage.tables.studies import Study

ROLE = "administrator of the deployment"


def administrators() -> Sequence[Account]:
    return db.session.scalars(sa.select(Account).filter_by(administers=True).order_by(Account.name)).all()


def has_accounts() -> bool:
    return db.session.scalar(sa.select(Account.id).limit(1)) is not None


def create_first(name: str, password_hash: str) -> Account:
    """The first account of a deployment. No study has a team yet, so it administers those too."""
    with writing():
        if has_accounts():
            raise RefusedError("This link is used. Sign in instead.")
        account = accounts.create_account(name)
        credentials.set_password(account, password_hash)
        appoint(account, account.actor)
        for study in db.session.scalars(sa.select(Study)).all():
            accounts.set_role(account, study, Role.ADMINISTRATOR, account.actor)
    return account


def appoint(account: Account, actor: str, *, granted: bool = True) -> None:
    """Give the role, or take it away. Each study's participants run the extension, so each log says so."""
    with writing():
        if account.administers != granted:
            account.administers = granted
            for study_id in db.session.scalars(sa.select(Study.id)).all():
                log.append(
                    study_id, EntryKind.ROLE_CHANGE, actor, account=account.name, role=ROLE, granted=granted
                )
