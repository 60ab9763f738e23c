"""The collector's clock, in Unix milliseconds. An app can be given another, as the demo's history is."""

import time
from datetime import UTC, date, datetime, timedelta

from flask import current_app

MINUTE = 60_000
MAX_TIME = 7_258_118_400_000
"""The year 2200: far past any wrong clock, and within what pandas can hold."""
SLACK = 5 * MINUTE
"""How far two clocks that are both right may differ."""


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def now() -> int:
    return int(current_app.config["CLOCK"]())


def as_datetime(moment: int) -> datetime:
    # Not `fromtimestamp`, which on Windows refuses a time before 1970.
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=moment)


def as_date(moment: int) -> date:
    return as_datetime(moment).date()


def is_within(moment: int, span: int, *, at: int | None = None) -> bool:
    """Whether ``moment`` lies less than ``span`` before now, or before ``at``.

    One in the future does not: it was read from a clock that was ahead, and would seem recent until then.
    """
    return -SLACK <= (now() if at is None else at) - moment < span


def is_unexpired(expires_at: int, lifetime: int) -> bool:
    """Whether something that lasts ``lifetime`` at most is still good."""
    return is_within(expires_at - lifetime, lifetime)
