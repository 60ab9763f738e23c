"""A column that gives each row's time zone."""

import re
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from clickprint.arrays import Integers, distinct_text
from clickprint.errors import InputError
from clickprint.reading import cells
from clickprint.reading.columns import plain
from clickprint.reading.dates import ZONE_HOURS
from clickprint.reading.options import Options, option
from clickprint.reading.raw import Raw

Zones = list[tuple[tzinfo, Integers | slice]]
"""Each zone with its rows."""

_NAMES = ("timezone", "tz", "timezonename", "timezoneid", "tzname", "tzid", "usertimezone", "zeitzone")
# A bare number could be hours or minutes, and JavaScript counts them westwards.
_OFFSET = re.compile(r"(?:(?:UTC|GMT) ?|(?=.\d\d:?\d\d$))([+−-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)


def zones_of(raw: Raw, options: Options, *, by_row: bool) -> Zones:
    """With ``by_row``, the zones that the table's own column names. Other rows get the option's."""
    otherwise = None if options.timezone is None else ZoneInfo(options.timezone)
    everywhere: Zones = [] if otherwise is None else [(otherwise, slice(None))]
    name = next((name for name in raw.table.columns if plain(name) in _NAMES), None)
    if name is None or not by_row:
        return everywhere
    codes, distinct = distinct_text(cells.labels(raw.table[name], from_csv=raw.text))
    # A header that is repeated among the rows is no zone's name.
    blank = {*cells.NOTHING.to_pylist(), name}
    texts = {code: text for code, text in enumerate(distinct.to_pylist()) if text not in blank}
    named = {code: zone for code, text in texts.items() if (zone := _zone(text))}
    if unknown := [code for code in texts if code not in named]:
        row = int(np.isin(codes, unknown).argmax())
        fault = f"{raw.place(row)}: '{texts[codes[row]][:40]}' in {name} is no time zone"
        remedy = f"Write it as Europe/Berlin or +01:00, or give {option('timezone', 'AREA/CITY')}."
        if named and otherwise is None:
            raise InputError(f"{fault}. {remedy}")
        raw.notes.append(
            f"{fault}, so {otherwise} is used for such rows."
            if otherwise
            else f"{fault}, so the column is not used. {remedy}"
        )
    if not named:
        return everywhere
    rows = pd.Series(codes).groupby(np.where(np.isin(codes, list(named)), codes, -1)).indices
    return [(zone, np.asarray(own)) for code, own in rows.items() if (zone := named.get(code, otherwise))]  # type: ignore[call-overload]


def _zone(text: str) -> tzinfo | None:
    if offset := _OFFSET.fullmatch(text):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead)
    # CET alone means the zone with its summer time, as it does in the option.
    if known := _known_names().get(text.lower().replace(" ", "_")):
        return ZoneInfo(known)
    hours = ZONE_HOURS.get(text.upper())
    return None if hours is None else timezone(timedelta(hours=hours))


@cache
def _known_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
