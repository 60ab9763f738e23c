"""Dates and times written as text, in any common spelling and any mix of spellings.

Values that differ only in their digits share a *shape*. A column has few shapes and few distinct dates, so
each is worked out once in Python, and the digits of all rows are read with array arithmetic.
"""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from functools import cache, lru_cache
from typing import Literal

import dateutil.parser
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from clickprint.arrays import blocks, encode, from_bytes, raw_bytes
from clickprint.errors import InputError
from clickprint.reading.options import Options, option

NO_TIME = np.iinfo(np.int64).min
NO_ZONE = np.iinfo(np.int16).min
DAY_US = 86_400_000_000

_ZONE = (
    rb"(?:\s*(?P<name>[Zz]|[A-Z]{3,4})\b)?"
    rb"(?:\s*(?P<sign>[+-])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?(?!0))?(?:\s*[(\[].*[)\]])?"
)
_FRACTION = rb"(?:[.,](?P<fraction>0+))?"
_HALF = rb"(?:\s*(?P<half>(?i:[ap]))\.?(?i:m)\b\.?)?"
_SPELLINGS = [
    re.compile(spelling)
    for spelling in (
        rb"(?P<date>0{8})[T _]?(?P<hour>00)(?P<minute>00)(?P<second>00)?"
        + _FRACTION
        + _ZONE
        + rb"(?P<year>)",
        rb"(?P<date>.*?0.*?)(?:[Tt_:]|,?\s+(?:at\s+)?)(?P<hour>00?)[:.h](?P<minute>00?)(?:[:.](?P<second>00?)"
        + (_FRACTION + rb")?" + _HALF + _ZONE + rb"(?P<year>\s0000)?"),
        rb"(?P<hour>00?):(?P<minute>00)(?::(?P<second>00)"
        + _FRACTION
        + rb")?"
        + _HALF
        + rb",?\s+(?P<date>.*0.*)",
        rb"(?P<date>.*0),?\s+(?P<hour>00?)(?=\s*[AaPp])" + _HALF,
        rb"(?P<date>[^:]*0[^:]*)",
    )
]
# CST, IST and BST each name several zones, so they are not here.
ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9}
ZONE_HOURS |= {"MEZ": 1, "MESZ": 2}
_LIKELY_ZONES = {"CST": "America/Chicago", "BST": "Europe/London", "IST": "Asia/Kolkata"}
_YEAR_LAST = re.compile(r"(?:[^\W\d]+\.?,? )?(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)\.?")
_AS_SHAPE = np.frombuffer(bytes.maketrans(b"123456789", b"0" * 9), np.uint8)
_LONGEST = 80
_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")

Place = Callable[[int], str]
"""Names a row in a message."""


def parse_text(
    text: pa.ChunkedArray, options: Options, place: Place
) -> tuple[NDArray[np.int64], NDArray[np.int16]]:
    """The clock time as written, in microseconds or `NO_TIME`, and its offset in minutes or `NO_ZONE`."""
    clock = np.zeros(len(text), np.int64)
    offsets = np.full(len(text), NO_ZONE, np.int16)
    date_codes = np.full(len(text), -1, np.int32)
    dates: dict[str, int] = {}
    start = 0
    for block in blocks(text):
        starts, data = raw_bytes(block.fill_null(""))
        codes, shapes = encode(from_bytes(starts, _AS_SHAPE[data]))
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for shape, rows in zip(shapes.to_pylist(), groups, strict=True):
            if match := _spelling(shape):
                cells = np.lib.stride_tricks.sliding_window_view(data, match.end())[starts[rows]]
                rows = rows + start
                clock[rows], valid = _time_of_day(cells, match)
                offsets[rows] = _offset(cells, match, options, place(int(rows[0])))
                valid &= (offsets[rows] == NO_ZONE) | (np.abs(offsets[rows]) <= 18 * 60)
                date_codes[rows] = np.where(valid, _date_codes(cells, match, dates), -1)
        start += len(block)

    def first_with(written: str) -> str:
        return place(int(np.argmax(date_codes == dates[written])))

    dayfirst = _day_comes_first(list(dates), first_with, options.dayfirst)
    midnights = np.array([*(_midnight(written, dayfirst) for written in dates), NO_TIME])[date_codes]
    clock += midnights
    clock[midnights == NO_TIME] = NO_TIME
    return clock, offsets


def looks_like_date(text: str) -> Literal["date", "datetime"] | None:
    """Whether one cell is a date, and whether it has a time of day."""
    if not (match := _spelling(re.sub("[1-9]", "0", text))):
        return None
    spans = [match.span(part) for part in ("date", "year") if part in match.groupdict()]
    written = " ".join(
        b"".join(text.encode()[start:end] for start, end in spans).decode(errors="replace").split()
    )
    if _midnight(written, True) == NO_TIME == _midnight(written, False):
        return None
    return "datetime" if "hour" in match.groupdict() else "date"


@lru_cache(maxsize=4096)
def _spelling(shape: str) -> re.Match[bytes] | None:
    if len(shape) > _LONGEST:
        return None
    # Newer systems put a narrow no-break space before AM and PM. Each byte keeps its position.
    spaced = shape.replace("\u202f", "   ").replace("\xa0", "  ").encode()
    return next(filter(None, (spelling.fullmatch(spaced) for spelling in _SPELLINGS)), None)


def _digits(cells: NDArray[np.uint8], match: re.Match[bytes], group: str, most: int = 9) -> NDArray[np.int64]:
    value = np.zeros(len(cells), np.int64)
    if match.groupdict().get(group):
        for position in range(*match.span(group))[:most]:
            value *= 10
            value += cells[:, position] - ord("0")
    return value


def _time_of_day(
    cells: NDArray[np.uint8], match: re.Match[bytes]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    hour, minute, second, fraction = (
        _digits(cells, match, part) for part in ("hour", "minute", "second", "fraction")
    )
    valid = ((hour < 24) & (minute < 60) & (second <= 60)) | ((hour == 24) & (minute + second == 0))
    if half := match.groupdict().get("half"):
        hour = np.where(hour > 12, hour, hour % 12 + (12 if half in b"pP" else 0))
    nanoseconds = fraction * 10 ** max(9 - len(match.groupdict().get("fraction") or b""), 0)
    return ((hour * 60 + minute) * 60 + second) * 1_000_000 + (nanoseconds + 500) // 1000, valid


def _offset(
    cells: NDArray[np.uint8], match: re.Match[bytes], options: Options, place: str
) -> NDArray[np.int64] | int:
    parts = match.groupdict()
    if parts.get("sign"):
        minutes = _digits(cells, match, "zone_hour") * 60 + _digits(cells, match, "zone_minute")
        return -minutes if parts["sign"] == b"-" else minutes
    name = (parts.get("name") or b"").decode().upper()
    if name in ZONE_HOURS:
        return ZONE_HOURS[name] * 60
    if name and options.timezone is None:
        raise InputError(
            f"{place}: '{name}' does not name one time zone. Give it, "
            f"as in {option('timezone', _LIKELY_ZONES.get(name, 'AREA/CITY'))}."
        )
    return NO_ZONE


def _date_codes(cells: NDArray[np.uint8], match: re.Match[bytes], dates: dict[str, int]) -> NDArray[np.int32]:
    """Number each row's date text in ``dates``, which grows."""
    positions = [
        *range(*match.span("date")),
        *(range(*match.span("year")) if "year" in match.groupdict() else ()),
    ]
    written = np.ascontiguousarray(cells[:, positions]).ravel()
    codes, distinct = encode(from_bytes(np.arange(len(cells) + 1) * len(positions), written))
    known = [dates.setdefault(" ".join(text.split()), len(dates)) for text in distinct.to_pylist()]
    return np.array(known, np.int32)[codes]


def _day_comes_first(dates: list[str], first_with: Callable[[str], str], given: bool | None) -> bool:
    """Let the dates decide between 01/02 as day/month and as month/day, and ask where they do not.

    The answer is for those files only, so that one option serves a folder of donors from several countries.
    """
    matches = list(filter(None, map(_YEAR_LAST.fullmatch, dates)))
    for match in matches:
        if match[2] == "-" and len(match[4]) == 2 and given is None:
            raise InputError(
                f"{first_with(match[0])}: in '{match[0]}' the year could be first or last. "
                f"If it is first, give {option('time_format', '%y-%m-%d')}. "
                "If it is last, give --dayfirst or --monthfirst."
            )
    day_first = [match[0] for match in matches if int(match[3]) <= 12 < int(match[1]) <= 31]
    month_first = [match[0] for match in matches if int(match[1]) <= 12 < int(match[3]) <= 31]
    either = [
        match[0]
        for match in matches
        if int(match[1]) != int(match[3]) and max(int(match[1]), int(match[3])) <= 12
    ]
    if given is not None and bool(day_first) == bool(month_first):
        return given
    remedy = "Give --dayfirst or --monthfirst (dayfirst=True or False in Python)."
    if day_first and month_first:
        raise InputError(
            f"{first_with(month_first[0])}: '{month_first[0]}' has the month first, "
            f"but '{day_first[0]}' has the day first. {remedy}"
        )
    if either and not day_first and not month_first:
        raise InputError(
            f"{first_with(either[0])}: '{either[0]}' is ambiguous, as the day or the month could be first. "
            f"{remedy}"
        )
    return bool(day_first)


@lru_cache(maxsize=1 << 16)
def _midnight(written: str, dayfirst: bool) -> int:
    try:
        if match := _YEAR_LAST.fullmatch(written):
            day, month = (match[1], match[3]) if dayfirst else (match[3], match[1])
            year = match[4] if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
            found = date(int(year), int(month), int(day))
        elif match := re.fullmatch(r"(\d{4})\D{1,4}?(\d\d?)[-/.月] ?(\d\d?)[.日]?", written):
            found = date(*map(int, match.groups()))
        elif re.fullmatch(r"\d{8}", written):
            found = date.fromisoformat(written)
        else:
            found = _with_month_name(written)
    except (ValueError, OverflowError):
        return NO_TIME
    # Databases write the years 1 and 9999 for "never", and some put 1900-01-01 before a bare time of day.
    return (
        (found - date(1970, 1, 1)).days * DAY_US if date(1900, 1, 1) < found < date(2250, 1, 1) else NO_TIME
    )


def _with_month_name(written: str) -> date:
    """dateutil fills in whatever a date lacks, so two different defaults show whether it is complete."""
    if not re.search(r"[^\W\d_]{3}", written):
        raise ValueError(written)
    english = re.sub(r"[^\W\d_]+\.?", lambda word: _in_english(word[0]), written)
    one, other = (
        dateutil.parser.parse(english, default=default, ignoretz=True)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other or one.time() != time.min or not re.search("[A-Za-z]{3}", english):
        raise ValueError(written)
    return one.date()


def _in_english(word: str) -> str:
    name = word.lower().rstrip(".")
    return word if dateutil.parser.parserinfo().month(name) else _month_names().get(name, word)


@cache
def _month_names() -> dict[str, str]:
    from babel.dates import get_month_names

    english = get_month_names("abbreviated", locale="en")
    names = {"de": " "}  # as in "13 de marzo de 2024"
    for language in _LANGUAGES:
        for months in (
            get_month_names("wide", locale=language),
            get_month_names("abbreviated", locale=language),
        ):
            names |= {name.lower().rstrip("."): f"{english[month]} " for month, name in months.items()}
    return names
