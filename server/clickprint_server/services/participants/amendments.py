"""An amendment as an enrolled participant meets it. Silence is not consent: the old terms hold meanwhile."""

from clickprint_consent.entries import EntryKind
from clickprint_consent.rules import Offer
from clickprint_consent.states import Status
from clickprint_server.core import clock
from clickprint_server.core.errors import N_, RefusedError
from clickprint_server.services.consent import grants, log
from clickprint_server.services.participants.enrolment import Agreement, check_agreement, record_agreement
from clickprint_server.services.studies.versions import offered_version
from clickprint_server.storage.database import writing
from clickprint_server.storage.tables.participants import Participant


def offer(participant: Participant) -> Offer | None:
    return grants.consent_of(participant).offer(participant.study.period, clock.now())


def pending(participant: Participant) -> Offer | None:
    """The offer, while it waits for them. An editorial change never does."""
    found = offer(participant)
    return found if found and found.unanswered else None


def agree(participant: Participant, given: Agreement) -> None:
    with writing():
        now, found = clock.now(), offer(participant)
        if (
            found is None
            or found.kind != "reconsent"
            or participant.study.period.status(now) != Status.ACTIVE
        ):
            raise RefusedError(N_("There is nothing to agree to at the moment."))
        version = offered_version(participant.study)
        check_agreement(version, given)
        record_agreement(participant, version, given, now)


def set_aside(participant: Participant, version_digest: str) -> None:
    """Decline new terms, or note that an amendment was read. They are not asked about it again."""
    with writing():
        found = offer(participant)
        if found is None or found.version.digest != version_digest:
            raise RefusedError(
                N_("Nothing was changed, because that page was out of date. This is how things stand now.")
            )
        if found.unanswered:
            with grants.changing(participant) as consent:
                consent.answer(found.version)
            kind = EntryKind.RECONSENT_DECLINED if found.kind == "reconsent" else EntryKind.AMENDMENT_SEEN
            log.append_about(participant, kind, log.PARTICIPANT, version=version_digest)
