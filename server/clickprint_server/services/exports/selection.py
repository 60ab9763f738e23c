"""Whose browsing may go into an export, and reading it from the store in pieces."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from clickprint.cores import streamed
from clickprint.privacy.release import Piece, Release
from clickprint.visits import visits_from_events
from clickprint_consent.states import Status
from clickprint_server.services.browsing.frames import Opened, events_in, opened_of
from clickprint_server.services.consent.grants import activated_versions, consent_of
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.browsing import DONATED, Batch
from clickprint_server.storage.tables.devices import Device
from clickprint_server.storage.tables.participants import Grant, Participant
from clickprint_server.storage.tables.studies import Study, Version
from clickprint_server.storage.tables.withdrawal import Deletion


@dataclass(frozen=True)
class Audience:
    rehearsal: bool
    groups: tuple[str, ...] | None
    """The consent form's groups that an outside recipient counts as. None for the study team."""
    kind: str = "visits"
    """Of the data that they are to get, in the consent form's terms."""

    def may_get(self, person: Participant, activated: Sequence[Version]) -> dict[int, "Part"]:
        """What of this person's data may go to them, by grant."""
        limits: dict[int, int | None] = dict.fromkeys(range(len(person.grants)))
        if self.groups is not None:
            limits = consent_of(person, activated).shareable(self.groups, self.kind)
        return {
            grant.id: Part(grant.version, limits[index])
            for index, grant in enumerate(person.grants)
            if index in limits
        }


@dataclass(frozen=True)
class Part:
    """The data of one grant, up to a moment or all of it."""

    version: Version
    until: int | None


@dataclass(frozen=True)
class _Stored:
    """All that a piece needs from the database, so that another thread can make it."""

    batches: Opened
    shared_devices: list[str]
    versions: dict[int, int | None]
    """The number of the study's version, by grant."""


@dataclass(frozen=True)
class Selection:
    """What consent allowed at one moment."""

    grants: dict[str, dict[int, Part]]
    """The grants whose data may be used, by participant."""
    deletions: dict[str, int]
    declined: int
    """People with data, none of which may go to this audience."""
    events: dict[str, int]

    @classmethod
    def now(cls, study: Study, audience: Audience, counts: dict[str, int]) -> Self:
        """``counts`` has the people to consider, with their numbers of events."""
        query = sa.select(Participant).filter_by(study_id=study.id, rehearsal=audience.rehearsal)
        query = query.where(Participant.own_status != Status.ERASED)
        # The lock waits for an erasure that has destroyed its key and not yet committed.
        with writing():
            people = db.session.scalars(
                query.options(selectinload(Participant.grants).joinedload(Grant.version))
            )
            activated = activated_versions(study.id)
            allowed = {
                person.id: audience.may_get(person, activated) for person in people if person.id in counts
            }
            by_person = sa.select(Deletion.participant_id, sa.func.count()).group_by(Deletion.participant_id)
            deletions = dict(db.session.execute(by_person).all())
        grants = {person: own for person, own in allowed.items() if own}
        return cls(
            grants, deletions, len(allowed) - len(grants), {person: counts[person] for person in grants}
        )

    def still_holds(self, later: Self) -> bool:
        """Whether nobody has erased, deleted or taken back anything that was selected."""
        return all(
            grants.items() <= later.grants.get(person, {}).items()
            and self.deletions.get(person) == later.deletions.get(person)
            for person, grants in self.grants.items()
        )

    def without(self, people: Collection[str]) -> Self:
        grants = {person: own for person, own in self.grants.items() if person not in people}
        return replace(self, grants=grants, events={person: self.events[person] for person in grants})

    def versions(self) -> list[dict[str, object]]:
        versions = {part.version.id: part.version for own in self.grants.values() for part in own.values()}
        return [
            {"number": version.number, "digest": version.digest} for _, version in sorted(versions.items())
        ]

    def pieces(
        self, release: Release, damaged: list[Any], progress: Callable[[float], None]
    ) -> Iterator[Piece]:
        """Each batch that cannot be read is added to ``damaged``."""
        groups, done, total = list(release.groups(self.events)), 0, sum(self.events.values())
        pieces = streamed(
            partial(_piece, with_events=release.profile.events),
            (self._stored(people, damaged) for people in groups),
        )
        for people, piece in zip(groups, pieces, strict=True):
            if len(visits := release.wanted(piece[0])):
                yield visits, piece[1]
            done += sum(self.events[person] for person in people)
            progress(done / total)

    def _stored(self, people: list[str], damaged: list[Any]) -> _Stored:
        shared = sa.select(Device.id).where(Device.participant_id.in_(people), Device.shared)
        return _Stored(
            [
                page
                for person in people
                for page in opened_of(person, _within(self.grants[person]), damaged=damaged)
            ],
            list(db.session.scalars(shared)),
            {id_: part.version.number for person in people for id_, part in self.grants[person].items()},
        )


def _within(parts: dict[int, Part]) -> sa.ColumnElement[bool]:
    """A batch that reaches past its grant's limit stays out whole. Donated ones go by their arrival."""
    collected = sa.case((DONATED, Batch.received_at), else_=Batch.latest)
    limited = {grant: part.until for grant, part in parts.items() if part.until is not None}
    return sa.or_(
        Batch.grant_id.in_(parts.keys() - limited.keys()),
        *((Batch.grant_id == grant) & (collected <= until) for grant, until in limited.items()),
    )


def _piece(stored: _Stored, *, with_events: bool) -> Piece:
    events = events_in(stored.batches)
    visits = visits_from_events(events)
    visits["shared_device"] = visits["device"].isin(stored.shared_devices)
    if not with_events:
        return visits, None
    events["version"] = events["grant"].map(pd.Series(stored.versions, dtype="Int64"))
    navigations = events.loc[events["url"].notna(), ["device", "number", "version"]]
    return visits.merge(navigations, how="left", on=["device", "number"]), events
