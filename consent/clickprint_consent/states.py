"""A participant's states, and the period in which a grant of consent covers events. Times are Unix ms."""

from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import MAXYEAR, date, timedelta
from enum import StrEnum
from typing import Any, Self

DAY_MS = 86_400_000
AHEAD_OF_UTC = 14 * DAY_MS // 24
"""The furthest that a time zone is ahead."""
LATE_UPLOAD_WINDOW = 30 * DAY_MS
CLOCK_TOLERANCE = 5 * 60_000
"""Two clocks that differ by no more than this count as agreeing."""


class Status(StrEnum):
    ACTIVE = "active"
    SUSPENDED = "suspended"
    """No recording for now: a suspension, a lapsed approval, or the participant's own pause."""
    STOPPED = "stopped"
    COMPLETED = "completed"
    ERASED = "erased"

    def may_become(self, status: "Status") -> bool:
        """A person's own pause can be undone, a stop can only become an erasure, and an erasure is final."""
        if self in (Status.STOPPED, Status.ERASED):
            return (self, status) == (Status.STOPPED, Status.ERASED)
        return status != self


@dataclass(frozen=True)
class StudyPeriod:
    """When a study may collect. ``breaks`` are ``(start, end)``, with no end while one lasts."""

    ends_at: int | None = None
    approved_until: int | None = None
    breaks: Sequence[Sequence[Any]] = ()
    closed: bool = False

    @property
    def until(self) -> int | None:
        return earliest_of(self.ends_at, self.approved_until)

    def in_break(self, time: int) -> bool:
        return any((start or 0) <= time and (end is None or time < end) for start, end in self.breaks)

    @property
    def is_suspended(self) -> bool:
        return any(end is None for _, end in self.breaks)

    def suspended(self, now: int) -> Self:
        return self if self.is_suspended else replace(self, breaks=[*self.breaks, [now, None]])

    def resumed(self, now: int) -> Self:
        return replace(self, breaks=[[start, now if end is None else end] for start, end in self.breaks])

    def renewed(self, approved_until: int | None, now: int) -> Self:
        """With a new expiry. The time for which the approval had lapsed stays a break."""
        lapse = [[self.approved_until + 1, now]] if self.approved_until and self.approved_until < now else []
        return replace(self, approved_until=approved_until, breaks=[*self.breaks, *lapse])

    def status(self, now: int) -> Status:
        """A closing or a suspension holds even if a clock that was ahead dated it in the future."""
        if self.closed or (self.ends_at is not None and now > self.ends_at):
            return Status.COMPLETED
        lapsed = self.approved_until is not None and now > self.approved_until
        return Status.SUSPENDED if lapsed or self.is_suspended or self.in_break(now) else Status.ACTIVE


@dataclass(frozen=True)
class GrantPeriod:
    """When a grant covers events: from the agreement to a stop, a new grant or the study's end."""

    starts_at: int
    ends_at: int | None
    study: StudyPeriod

    @property
    def until(self) -> int | None:
        return earliest_of(self.ends_at, self.study.until)

    def covers(self, time: int) -> bool:
        until = self.until
        return self.starts_at <= time and (until is None or time <= until) and not self.study.in_break(time)

    def covers_span(self, earliest: int, latest: int) -> bool:
        """Whether every moment from ``earliest`` to ``latest`` is covered."""
        interrupted = any(earliest <= (start or 0) <= latest for start, _ in self.study.breaks)
        return self.covers(earliest) and self.covers(latest) and not interrupted

    def accepts_uploads(self, now: int) -> bool:
        until = self.until
        return until is None or now <= until + LATE_UPLOAD_WINDOW


def participant_status(own: Status, agreed_until: int | None, study: StudyPeriod, now: int) -> Status:
    """A stop or an erasure is the participant's own. A pause of theirs gives way to the study's state."""
    shared = Status.COMPLETED if agreed_until is not None and now > agreed_until else study.status(now)
    return Status(own) if own in (Status.STOPPED, Status.ERASED) or shared == Status.ACTIVE else shared


def last_moment(day: str | None) -> int | None:
    """The last millisecond, in UTC, of a day written as year-month-day."""
    return (date.fromisoformat(day) - date(1970, 1, 1)).days * DAY_MS + DAY_MS - 1 if day else None


def months_after(moment: int, months: int) -> int:
    """The same day and time so many months later, or that month's last day if it is shorter."""
    start = date(1970, 1, 1) + timedelta(days=moment // DAY_MS)
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    year = min(year, MAXYEAR)
    later = date(year, month + 1, min(start.day, monthrange(year, month + 1)[1]))
    return moment + (later - start).days * DAY_MS


def earliest_of(*times: int | None) -> int | None:
    return min((time for time in times if time is not None), default=None)
