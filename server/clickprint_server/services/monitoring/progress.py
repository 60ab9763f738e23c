"""Where each participant stands, and what that adds up to."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate

import sqlalchemy as sa

from clickprint_consent.states import AHEAD_OF_UTC, DAY_MS, Status, participant_status
from clickprint_server.core import clock
from clickprint_server.services.devices.software import is_outdated, newest_version
from clickprint_server.services.monitoring.coverage import local_day
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.devices import Device
from clickprint_server.storage.tables.monitoring import CountedDevice, CoverageDay
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.recruiting import Step, Tally
from clickprint_server.storage.tables.studies import Study

WRONG_CLOCK = 5 * clock.MINUTE
DAYS_SHOWN = 56


class DayState(StrEnum):
    BROWSING = "browsing"
    QUIET = "quiet"
    """The extension was in touch, and had no visit to report."""
    PAUSED = "paused"
    SILENT = "silent"


_STATE = sa.case(
    (CoverageDay.visits > 0, DayState.BROWSING.value),
    (CoverageDay.paused, DayState.PAUSED.value),
    else_=DayState.QUIET.value,
).label("state")


@dataclass
class Standing:
    id: str
    status: Status
    enrolled_at: int
    until: int
    """Now, or when their part in the study ended."""
    arm: str | None = None
    devices: int = 0
    seen_at: int | None = None
    uploaded: bool = False
    paused: bool = False
    """By their own request, or in every browser that is in use."""
    partly_paused: bool = False
    outdated: bool = False
    silent: bool = False
    lost: int = 0
    """Events that a device dropped, or declared that it will never send."""
    refused: int = 0
    waiting: int = 0
    skew: int = 0
    utc_offset: int = 0

    @property
    def days(self) -> range:
        return range(local_day(self.enrolled_at, self.utc_offset), local_day(self.until, self.utc_offset) + 1)

    @property
    def wrong_clock(self) -> bool:
        return abs(self.skew) > WRONG_CLOCK


GROUPS: dict[str, tuple[str, Callable[[Standing], bool]]] = {
    "all": ("Everybody", lambda person: True),
    "silent": ("Silent", lambda person: person.silent),
    "paused": ("Paused", lambda person: person.paused),
    "partly_paused": ("Partly paused", lambda person: person.partly_paused),
    "unconnected": ("Not connected", lambda person: person.status == Status.ACTIVE and not person.devices),
    "lost": ("Lost events", lambda person: bool(person.lost or person.refused)),
    "clock": ("Wrong clock", lambda person: person.wrong_clock),
    "outdated": ("Outdated extension", lambda person: person.outdated),
    "withdrawn": ("Withdrawn", lambda person: person.status in (Status.STOPPED, Status.ERASED)),
}


def standings(study: Study, *, rehearsal: bool, only: str | None = None) -> list[Standing]:
    now, period = clock.now(), study.period
    chosen = [Participant.study_id == study.id, Participant.rehearsal == rehearsal]
    chosen += [Participant.id == only] if only else []
    people = {}
    for row in db.session.execute(sa.select(Participant.__table__).where(*chosen).order_by(Participant.id)):
        status = participant_status(Status(row.own_status), row.agreed_until, period, now)
        left_at = row.withdrawn_at if status in (Status.STOPPED, Status.ERASED) else None
        until = min(now, left_at or now, period.ends_at or now, row.agreed_until or now)
        people[row.id] = Standing(row.id, status, row.enrolled_at, until, row.arm)
        people[row.id].paused = status == Status.SUSPENDED == row.own_status
    devices = sa.select(Device.__table__, CountedDevice.utc_offset).join_from(Device, Participant)
    newest = newest_version(study.id)
    patience = study.settings["recruiting"]["silent_after_days"] * DAY_MS
    pauses: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    for device in db.session.execute(
        devices.outerjoin(CountedDevice).where(*chosen).order_by(Device.seen_at)
    ):
        if person := people.get(device.participant_id):
            _add_device(person, device)
            if device.token_hash:
                behind = is_outdated(device.rules_format, device.extension_version, newest)
                person.outdated |= behind and person.status == Status.ACTIVE
                pauses[person.id, clock.is_within(device.seen_at, patience, at=now)].append(device.paused)
    for person in people.values():
        if person.status == Status.ACTIVE:
            person.silent = not clock.is_within(person.seen_at or person.enrolled_at, patience, at=now)
            # A silent browser, which may be gone for good, counts only if there is no other.
            own = pauses[person.id, True] or pauses[person.id, False]
            person.paused, person.partly_paused = any(own) and all(own), any(own) and not all(own)
    return list(people.values())


def _add_device(person: Standing, device: sa.Row) -> None:  # type: ignore[type-arg]
    """Devices come in order of last contact, so the latest gives the contact and the time zone."""
    person.seen_at = device.seen_at
    person.uploaded |= device.next_number > 1
    # A dropped batch is also declared as a gap, so the two counts overlap.
    person.lost += max(device.missing, device.dropped)
    person.refused += device.refused
    if device.utc_offset is not None:
        person.utc_offset = device.utc_offset
    if device.token_hash:
        person.devices += 1
        person.waiting += device.waiting
        person.skew = max(person.skew, device.skew, key=abs)


def funnel(study: Study, people: Sequence[Standing]) -> dict[str, int]:
    """How many reached each step. An erasure takes a person's devices, and so their last two steps."""
    return {
        "Opened the link": max(tally(study, Step.OPENED), len(people)),
        "Agreed": len(people),
        "Connected a browser": sum(person.seen_at is not None for person in people),
        "Made a first upload": sum(person.uploaded for person in people),
    }


def tally(study: Study, step: str) -> int:
    return db.session.scalar(sa.select(Tally.count).filter_by(study_id=study.id, step=step)) or 0


def recent_days(people: Sequence[Standing]) -> range:
    spans = [person.days for person in people if person.status != Status.ERASED]
    end = max((span.stop for span in spans), default=0)
    return range(max(min((span.start for span in spans), default=0), end - DAYS_SHOWN), end)


def daily_totals(study: Study, people: Sequence[Standing], *, rehearsal: bool) -> dict[int, Counter[str]]:
    """For each recent day, how many people were in each state."""
    days = recent_days(people)
    states = (
        sa.select(CoverageDay.day, _STATE)
        .join(Participant)
        .where(Participant.study_id == study.id, Participant.rehearsal == rehearsal)
        .where(CoverageDay.day.between(days.start, days.stop - 1))
        .subquery()
    )
    counts = sa.select(states.c.day, states.c.state, sa.func.count()).group_by(*states.c)
    totals: dict[int, Counter[str]] = {day: Counter() for day in days}
    for day, state, count in db.session.execute(counts):
        totals[day][state] = count
    changes: Counter[int] = Counter()
    for person in people:
        if person.status != Status.ERASED and person.days:
            changes[max(person.days.start, days.start)] += 1
            changes[max(person.days.stop, days.start)] -= 1
    for day, enrolled in zip(days, accumulate(changes[day] for day in days), strict=True):
        totals[day][DayState.SILENT] = max(0, enrolled - totals[day].total())
    return totals


def day_states(people: Sequence[Standing]) -> dict[str, dict[int, str]]:
    """Each person's state on each day of their part in the study."""
    states: dict[str, dict[int, str]] = defaultdict(dict)
    for person in people:
        if person.status != Status.ERASED:
            states[person.id] = dict.fromkeys(person.days, DayState.SILENT)
    query = sa.select(CoverageDay.participant_id, CoverageDay.day, _STATE)
    # A clock that was ahead has left days that are yet to come.
    query = query.where(CoverageDay.day <= (clock.now() + AHEAD_OF_UTC) // DAY_MS)
    for participant_id, day, state in db.session.execute(query.where(CoverageDay.participant_id.in_(states))):
        states[participant_id][day] = state
    return states
