"""Which surveys and messages are open to a participant now."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit

import sqlalchemy as sa

from clickprint_consent.fields import localised
from clickprint_consent.prompts import Prompt, Round, prompts_of
from clickprint_consent.states import Status, earliest_of
from clickprint_server.core import clock
from clickprint_server.services.consent.grants import activated_versions
from clickprint_server.services.monitoring.progress import tally
from clickprint_server.services.studies.policies import capture_for
from clickprint_server.services.studies.versions import newest_version
from clickprint_server.services.surveys.tokens import token_of
from clickprint_server.services.surveys.triggers import triggering_visits
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.recruiting import Tally
from clickprint_server.storage.tables.studies import Study
from clickprint_server.storage.tables.surveys import Opening


@dataclass(frozen=True)
class Offer:
    participant: Participant
    prompt: Prompt
    round: int

    @property
    def opened(self) -> bool:
        return db.session.get(Opening, (self.participant.id, self.prompt.name, self.round)) is not None

    def title(self, language: str) -> str:
        return localised(self.prompt.title, language)

    def destination(self) -> str:
        """A survey's address."""
        address = self.prompt.url
        if "{token}" not in address:
            parts = urlsplit(address)
            address = parts._replace(query=f"{parts.query}&token={{token}}".lstrip("&")).geturl()
        values = {
            "token": token_of(self.participant.id),
            "round": self.round,
            "language": self.participant.language,
        }
        for name, value in values.items():
            address = address.replace(f"{{{name}}}", str(value))
        return address


def offers(participant: Participant) -> list[Offer]:
    """A round that has begun stays open past the person's own end, but not past the study's closing."""
    now, study = clock.now(), participant.study
    is_halted = study.period.status(now) == Status.SUSPENDED
    if is_halted or participant.status(now) not in (Status.ACTIVE, Status.COMPLETED):
        return []
    found = []
    for prompt in prompts_of(study.settings):
        if prompt.is_for(participant.arm) and (prompt.at_end or not study.closed_at):
            latest = _latest_round(participant, prompt, now)
            if latest and now < latest.closes_at:
                found.append(Offer(participant, prompt, latest.number))
    return found


def _latest_round(participant: Participant, prompt: Prompt, now: int) -> Round | None:
    if prompt.after_visit:
        return prompt.triggered_round(participant.enrolled_at, triggering_visits(participant, prompt, now))
    study = participant.study
    # A clock that was ahead can have dated the closing in the future.
    end = earliest_of(participant.agreed_until, study.ends_at, now if study.closed_at else None)
    return prompt.scheduled_round(participant.enrolled_at, end, now)


def obstacles(study: Study) -> list[str]:
    """What can never open, by the study's files as they were last read."""
    newest, activated = newest_version(study), activated_versions(study.id)
    opening = (activated[0].activated_at if activated else None) or clock.now()
    capture = capture_for(newest.policy_digest)
    return [
        obstacle
        for prompt in prompts_of(study.settings)
        for obstacle in prompt.obstacles(newest.terms, capture, opening)
    ]


def note_opening(offer: Offer) -> None:
    """What a visit triggered is only counted: a row for the person would outlive the visit's deletion."""
    participant, name = offer.participant, offer.prompt.name
    with writing():
        if not offer.prompt.after_visit:
            if participant.own_status != Status.ERASED and not offer.opened:
                db.session.add(Opening(participant_id=participant.id, survey=name, round=offer.round))
        elif not participant.rehearsal:
            opened = times_opened(participant.study, offer.prompt) + 1
            db.session.merge(Tally(study_id=participant.study_id, step=f"prompt/{name}", count=opened))


def times_opened(study: Study, triggered: Prompt) -> int:
    return tally(study, f"prompt/{triggered.name}")


def openings(study: Study) -> dict[str, Counter[int]]:
    """For each survey and message on a schedule, how many real participants opened each round."""
    query = sa.select(Opening.survey, Opening.round, sa.func.count()).join(Participant)
    query = query.filter_by(study_id=study.id, rehearsal=False).group_by(Opening.survey, Opening.round)
    counts: dict[str, Counter[int]] = {}
    for survey, number, count in db.session.execute(query.order_by(Opening.round)):
        counts.setdefault(survey, Counter())[number] = count
    return counts
