"""Allocating participants to the arms of an experiment.

A sequence follows from a secret of the deployment, and a person's place in it from the number allocated
before them. So no list of coming allocations is stored anywhere, and a restore continues the same sequence.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import islice

import rfc8785
import sqlalchemy as sa

from clickprint_consent.allocation import Stratum, all_strata, design_of, permuted_blocks, ratio, stratum_of
from clickprint_consent.entries import EntryKind
from clickprint_consent.terms import Terms
from clickprint_server.services.consent import log
from clickprint_server.storage.database import db
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.studies import Study, Version


def allocate(participant: Participant, version: Version, link: Mapping[str, str], now: int) -> None:
    """Give an arm to somebody who has none and has just agreed to terms with arms, in that transaction."""
    terms = version.terms
    if participant.arm or not ratio(terms):
        return
    sequence = _sequence(participant.study_id, participant.rehearsal, terms, stratum_of(terms, link))
    before = sa.select(sa.func.count()).where(
        Participant.study_id == participant.study_id, Participant.sequence == sequence
    )
    arms = permuted_blocks(current_keys().derive(f"blocks/{sequence}"), ratio(terms))
    participant.arm, participant.sequence = next(islice(arms, db.session.scalar(before), None)), sequence
    log.append_about(
        participant, EntryKind.ALLOCATION, log.SYSTEM, at=now, arm=participant.arm, sequence=sequence
    )


def own_stratum(participant: Participant) -> Stratum | None:
    for terms in (grant.version.terms for grant in participant.agreements if participant.arm):
        for stratum in all_strata(terms):
            if _sequence(participant.study_id, participant.rehearsal, terms, stratum) == participant.sequence:
                return stratum
    return None


def allocated(study: Study, terms: Terms) -> list[tuple[Stratum | None, Counter[str]]]:
    """Real participants by arm, in each stratum that has any. None is for those from earlier terms."""
    query = sa.select(Participant.sequence, Participant.arm).filter_by(study_id=study.id, rehearsal=False)
    strata = {_sequence(study.id, False, terms, stratum): stratum for stratum in all_strata(terms)}
    counts: dict[str | None, Counter[str]] = {sequence: Counter() for sequence in (*strata, None)}
    for sequence, arm in db.session.execute(query):
        if arm:
            counts[sequence if sequence in strata else None][arm] += 1
    return [(strata.get(sequence or ""), arms) for sequence, arms in counts.items() if arms]


def _sequence(study_id: str, rehearsal: bool, terms: Terms, stratum: Stratum) -> str:
    """A name that does not show the stratum. A rehearsal has its own sequences, and foretells nothing."""
    named = rfc8785.dumps([study_id, rehearsal, design_of(terms), dict(stratum)])
    return current_keys().derive(b"sequence/" + named).hex()[:16]
