"""A column of times, in whatever form, as instants and offsets from UTC."""

import re
from contextlib import suppress
from datetime import tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from clickprint.arrays import arrow_text, blocks, flags, map_parts, text_series
from clickprint.errors import InputError
from clickprint.reading.dates import DAY_US, NO_TIME, NO_ZONE, Place, parse_text
from clickprint.reading.options import Options, option
from clickprint.reading.zones import Zones

Times = tuple[NDArray[np.int64], NDArray[np.int16]]
"""Clock times in microseconds or `NO_TIME`, and their offsets in minutes or `NO_ZONE`."""

MINUTE = 60_000_000
COUNTS = {
    "s": (1e6, 0),
    "ms": (1e3, 0),
    "us": (1.0, 0),
    "ns": (1e-3, 0),
    "chrome": (1.0, -134_774 * DAY_US),
    "excel": (float(DAY_US), -25_569 * DAY_US),
}
"""Times given as numbers: the microseconds in one unit, and where the count starts."""
_CLOCK_AT_END = r"[ T,]+(\d\d?:\d\d.*)$"
_PLAUSIBLE = (7305 * DAY_US, 47_482 * DAY_US)  # 1990 to 2100, in which no two units can be confused
_LATEST = 2_932_896 * DAY_US  # the year 9999


def parse_times(
    column: pd.Series,
    options: Options,
    place: Place,
    zones: Zones,
    *,
    offsets_given: bool,
    stated: int | None = None,
) -> Times:
    """Each row's instant in microseconds since 1970 or `NO_TIME`, and its offset in minutes.

    ``stated`` is the offset that the column's name gives to times that have none of their own.
    """
    clock, offsets = _as_written(column, options, place)
    if stated is not None:
        offsets[offsets == NO_ZONE] = stated
    known = clock != NO_TIME
    local = known & (offsets == NO_ZONE)
    unplaced = local.copy()
    for _, rows in zones:
        unplaced[rows] = False
    if not offsets_given and unplaced.any() and (zones or offsets[known & ~local].any()):
        raise InputError(
            f"{place(int(unplaced.argmax()))}: this time has no offset from UTC, but others have one. "
            f"Say where it was taken, as in {option('timezone', 'Europe/Berlin')}."
        )
    offsets[local | ~known] = 0
    if offsets.any():
        clock = clock - offsets.astype(np.int64) * MINUTE
    clock = clock.copy() if zones else clock
    for zone, rows in zones:
        own = clock[rows]
        if not offsets_given and local[rows].any():
            own[local[rows]] = _localize(own[local[rows]], zone)
            clock[rows] = own
        instants = pd.DatetimeIndex(own.view("M8[us]"), tz="UTC")
        offsets[rows] = np.where(offsets[rows] == 0, _zone_offsets(instants.tz_convert(zone)), offsets[rows])
    return clock, offsets


def _localize(clock: NDArray[np.int64], zone: tzinfo) -> NDArray[np.int64]:
    """In the hour that a clock change repeats, the order of the rows decides; failing that, the first."""
    times = pd.DatetimeIndex(clock.view("M8[us]"))
    try:
        aware = times.tz_localize(zone, ambiguous="infer", nonexistent=pd.Timedelta(hours=1))
    except ValueError:
        aware = times.tz_localize(
            zone, ambiguous=np.ones(len(times), bool), nonexistent=pd.Timedelta(hours=1)
        )
    return _microseconds(aware.to_numpy("M8[us]"))


def _zone_offsets(aware: pd.DatetimeIndex) -> NDArray[np.int16]:
    ahead = aware.tz_localize(None).to_numpy("M8[us]").view(np.int64) - aware.to_numpy("M8[us]").view(
        np.int64
    )
    return (ahead // MINUTE).astype(np.int16)


def _microseconds(times: NDArray[np.datetime64]) -> NDArray[np.int64]:
    """Rounded, since nanoseconds in browsing data are the noise of a float."""
    if times.dtype == "M8[ns]":
        times = times + np.timedelta64(500, "ns")
    return times.astype("M8[us]", copy=False).view(np.int64)


def _all_at(clock: NDArray[np.int64], offset: int) -> Times:
    return clock, np.full(len(clock), offset, np.int16)


def _as_written(column: pd.Series, options: Options, place: Place) -> Times:
    if pd.api.types.is_datetime64_any_dtype(column.dtype):
        times = pd.DatetimeIndex(column)
        clock = _microseconds(times.tz_localize(None).to_numpy())
        return _all_at(clock, NO_ZONE) if times.tz is None else (clock, _zone_offsets(times))
    if pd.api.types.is_numeric_dtype(column.dtype) and options.time_format in (None, *COUNTS):
        return _from_numbers(column.to_numpy(np.float64, na_value=np.nan), options.time_format)
    text = arrow_text(column)
    if options.time_format is None and (plain := _from_plain_text(text)):
        return plain
    text = pc.utf8_trim(text, " \t\r\n\xa0\"'")
    if options.time_format not in (None, *COUNTS):
        return _from_format(text, str(options.time_format), options, place)
    numeric = flags(pc.match_substring_regex(text, r"^\d+([.,]\d*)?([eE]\+?\d+)?$"))
    if options.time_format is None:
        numeric &= ~flags(pc.match_substring_regex(text, r"^(19|20)\d{6}(\d{4}|\d{6})?$"))
    if not numeric.any():
        return parse_text(text, options, place)
    clock, offsets = parse_text(pc.if_else(numeric, None, text), options, place)
    numbers = pc.replace_substring(text.filter(numeric), ",", ".")
    if (rounded := flags(pc.match_substring_regex(numbers, r"^\d(\.\d{0,5})?[eE]"))).all():
        raise InputError(
            f"{place(int(numeric.argmax()))}: the time {numbers[int(rounded.argmax())]} has lost its last "
            "digits, "
            "as happens in a spreadsheet. Use the original file."
        )
    clock[numeric], offsets[numeric] = _from_numbers(
        numbers.cast(pa.float64()).to_numpy(), options.time_format
    )
    return clock, offsets


def _from_plain_text(text: pa.ChunkedArray) -> Times | None:
    """The commonest spellings, which Arrow reads by itself: ISO 8601 in UTC or no zone, and Unix times."""
    first = (text[0].as_py() or "") if len(text) else ""
    in_utc = first.endswith("Z") and pc.all(pc.ends_with(text, "Z")).as_py()
    with suppress(pa.ArrowInvalid):
        if first.isdigit() and len(first) in (10, 13, 16):
            return _from_numbers(text.cast(pa.float64()).to_numpy(), None)
        kind = pa.timestamp("ns", "UTC" if in_utc else None)
        clock = list(
            map_parts(
                lambda block: _microseconds(block.cast(kind).to_numpy(zero_copy_only=False)),
                blocks(text),
                len(text),
            )
        )
        return _all_at(np.concatenate(clock or [np.empty(0, np.int64)]), 0 if in_utc else NO_ZONE)
    return None


def _from_numbers(numbers: NDArray[np.float64], unit: str | None) -> Times:
    clock = np.full(len(numbers), NO_TIME)
    earliest, latest = _PLAUSIBLE if unit is None else (0, _LATEST)
    for name in [unit] if unit else [name for name in COUNTS if name != "excel"]:
        scale, origin = COUNTS[name]
        fits = (numbers >= (earliest - origin) / scale) & (numbers < (latest - origin) / scale)
        clock[fits] = np.rint(numbers[fits] * scale).astype(np.int64) + origin
    if unit == "excel":
        clock[fits] = (clock[fits] + 500) // 1000 * 1000  # a spreadsheet keeps milliseconds
    return _all_at(clock, NO_ZONE if unit == "excel" else 0)


def _from_format(text: pa.ChunkedArray, spelling: str, options: Options, place: Place) -> Times:
    def parse(values: pd.Series, pattern: str) -> NDArray[np.int64]:
        return _microseconds(
            pd.to_datetime(values, format=pattern, errors="coerce", utc=True).to_numpy("M8[us]")
        )

    if "%" not in spelling:
        raise InputError(f"The time format must be like %d.%m.%Y %H:%M, or one of {', '.join(COUNTS)}.")
    if not (re.search("%[YyG]", spelling) and re.search("%[djV]", spelling)) and not re.search(
        "%[cx]", spelling
    ):
        raise InputError(
            f"The time format {spelling} has no whole date, and a time without one is no use. Give a format "
            "with the year and the day, or leave it out."
        )
    values, clocks = text_series(text), None
    if not re.search(
        "%[HIXc]", spelling
    ):  # the format of the date alone, before a time in any usual spelling
        clocks = values.str.extract(_CLOCK_AT_END)[0].fillna("")
        values = values.str.replace(_CLOCK_AT_END, "", regex=True)
    try:
        instants = parse(values, spelling)
    except (ValueError, re.error) as error:
        raise InputError(f"The time format cannot be used: {error}.") from None
    if clocks is not None:
        days = pd.Series(instants.view("M8[us]").astype("M8[D]").astype(str), dtype="str")
        return parse_text(arrow_text((days + " " + clocks).str.strip()), options, place)
    if not spelling.endswith("%z"):
        return _all_at(instants, 0 if "%z" in spelling.lower() else NO_ZONE)
    clock = parse(values.str.replace(r"(Z|[+-]\d\d(:?\d\d)?)$", "", regex=True), spelling.removesuffix("%z"))
    clock = np.where(instants == NO_TIME, NO_TIME, clock)
    return clock, ((clock - instants) // MINUTE).astype(np.int16)
