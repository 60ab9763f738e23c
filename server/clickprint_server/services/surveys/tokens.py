"""The token that a survey gets in place of any id. It is derived, never stored, and opens nothing here."""

from collections.abc import Iterable

import sqlalchemy as sa

from clickprint_consent.states import Status
from clickprint_server.storage.database import db
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.studies import Study


def token_of(participant_id: str) -> str:
    # The letter in front keeps a spreadsheet from taking it for a number.
    return "t" + current_keys().derive(f"survey/{participant_id}").hex()[:20]


def owners_of(study: Study, texts: Iterable[str]) -> dict[str, str]:
    """The participant behind each text that is the token of somebody who is not erased."""
    query = (
        sa.select(Participant.id).filter_by(study_id=study.id).where(Participant.own_status != Status.ERASED)
    )
    owners = {token_of(person): person for person in db.session.scalars(query)}
    return {text: owner for text in texts if (owner := owners.get(text.strip().lower()))}
