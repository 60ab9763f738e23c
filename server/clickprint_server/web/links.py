"""Addresses that are handed out. Signed ones know whom they are for, and sign nobody in."""

from flask import abort, current_app
from itsdangerous import BadData, URLSafeSerializer

from clickprint_consent.states import Status
from clickprint_server.core import clock
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.participants.enrolment import is_over_for
from clickprint_server.services.staff.accounts import LINK_LASTS
from clickprint_server.services.surveys.schedule import Offer
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.studies import Study

_RECEIPT = "erasure-receipt"
_SETUP = "first-account"


def join_url(study: Study) -> str:
    return f"{current_deployment().origin}/join/{study.id}"


def setup_url() -> str:
    """Where the first account is made. Accounts are never deleted, so the link works once."""
    return f"{current_deployment().origin}/console/setup/{signer(_SETUP).dumps(clock.now())}"


def is_setup_token(token: str) -> bool:
    try:
        return clock.is_within(signer(_SETUP).loads(token), LINK_LASTS)
    except BadData:
        return False


def survey_path(offer: Offer) -> str:
    """Our own address for a survey or a message, which notes the opening."""
    kind = offer.prompt.kind
    return f"/{kind}/{signer(f'link/{kind}').dumps(offer.participant.id)}/{offer.prompt.name}"


def debriefing_path(participant: Participant) -> str | None:
    return (
        f"/debriefing/{signer('link/debriefing').dumps(participant.id)}" if is_over_for(participant) else None
    )


def receipt_path(participant_id: str) -> str:
    """An erasure's receipt, which has to open when the participant can no longer sign in."""
    return f"/erased/{signer(_RECEIPT).dumps(participant_id)}"


def receipt_url(participant_id: str) -> str:
    return current_deployment().origin + receipt_path(participant_id)


def receipt_owner(signed: str) -> Participant:
    return _owner(signed, _RECEIPT)


def addressee(signed: str, purpose: str) -> Participant:
    participant = _owner(signed, f"link/{purpose}")
    return participant if participant.own_status != Status.ERASED else abort(404)


def _owner(signed: str, salt: str) -> Participant:
    try:
        return db.get_or_404(Participant, signer(salt).loads(signed))
    except BadData:
        abort(404)


def signer(salt: str) -> URLSafeSerializer:
    """Signs with the deployment's secret. What is signed with one salt is good for no other."""
    return URLSafeSerializer(current_app.config["SECRET_KEY"], salt=salt)
