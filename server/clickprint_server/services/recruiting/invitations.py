"""Single-use invitations."""

import sqlalchemy as sa

from clickprint_server.core.errors import RefusedError
from clickprint_server.core.tokens import new_token, token_hash
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.recruiting import Invitation
from clickprint_server.storage.tables.studies import Study

PARAMETER = "invitation"
MOST_AT_ONCE = 5000


def issue(study: Study, count: int, address: str) -> dict[str, str]:
    """New links to the study's ``address``, by their labels.

    Only hashes are kept, so they cannot be shown again.
    """
    if not 1 <= count <= MOST_AT_ONCE:
        raise RefusedError(f"Make from 1 to {MOST_AT_ONCE:,} invitations at a time.")
    links = {}
    with writing():
        last = issued(study)
        for number in range(last + 1, last + count + 1):
            token = new_token()
            invitation = Invitation(hash=token_hash(token), study_id=study.id, number=number)
            db.session.add(invitation)
            links[invitation.label] = f"{address}?{PARAMETER}={token}"
    return links


def issued(study: Study) -> int:
    return db.session.scalar(sa.select(sa.func.max(Invitation.number)).filter_by(study_id=study.id)) or 0


def find(study: Study, token: str) -> Invitation | None:
    invitation = db.session.get(Invitation, token_hash(token))
    return invitation if invitation and invitation.study_id == study.id else None


def cancel_unused(study: Study) -> None:
    """Their rows stay, so that no label is given out twice."""
    with writing():
        db.session.execute(sa.update(Invitation).filter_by(study_id=study.id, used=False).values(used=True))


def unused(study: Study) -> int:
    query = sa.select(sa.func.count()).select_from(Invitation).filter_by(study_id=study.id, used=False)
    return db.session.scalar(query) or 0
