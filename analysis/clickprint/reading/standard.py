"""Turns a source's rows into the columns of the visits table, and sets aside the rows that cannot be used."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clickprint.arrays import (
    Mask,
    arrow_text,
    distinct_text,
    encode,
    flags,
    map_parts,
    release,
    spread,
    text_series,
)
from clickprint.errors import InputError
from clickprint.reading import cells
from clickprint.reading.addresses import unwrapped, with_sites, with_subdomains
from clickprint.reading.columns import is_visits_table, listed, plain, role_of
from clickprint.reading.dates import NO_TIME
from clickprint.reading.options import Options, option
from clickprint.reading.raw import Raw
from clickprint.reading.roles import Roles, find_columns, like_participants
from clickprint.reading.sources import CHROME_TRANSITIONS, Source, source_of_columns
from clickprint.reading.spreadsheet_errors import without_errors
from clickprint.reading.time_columns import written_times
from clickprint.reading.times import MINUTE, parse_times
from clickprint.reading.zones import zones_of
from clickprint.sites import host_codes

_SECONDS = ("dwell", "duration", "audible", "pause")
_TEXT = ("device", "title", "transition", "genre")


@dataclass
class Part:
    """One source's usable rows. Text that repeats is held as categories until all parts are joined."""

    columns: dict[str, pd.Series]
    text: set[str]
    """The columns that end as plain text."""
    untyped: set[str]
    """Those of them that end as numbers if every part agrees."""
    rows: Mask | None = None
    """Which rows are usable, unless all are."""

    @property
    def times(self) -> np.ndarray:
        """Those of the usable rows."""
        times = self.columns["time"].to_numpy()
        return times if self.rows is None else times[self.rows]


def standardise(raw: Raw, person: str, options: Options, *, alone: bool) -> Part:
    """Use up ``raw.table``.

    ``person`` is the participant where neither a column nor an option names one. ``alone`` says that there is
    no other source, so that nothing suggests a file for each person.
    """
    raw.source = raw.source or source_of_columns(raw.table.columns)
    if raw.source is not None:
        _tidy(raw, raw.source, options)
    found = find_columns(raw, options)
    roles = found.columns
    if options.person is not None:
        roles.pop("participant", None)
    others = [name for name in raw.table.columns if name not in roles.values()]
    part = Part({}, {"participant", "url", "host", "domain"}, set())
    if "participant" in roles:
        part.columns["participant"] = cells.labels(raw.table[roles["participant"]], from_csv=raw.text)
    else:
        if options.person is None and not raw.personal:
            url = next(roles[role] for role in ("url", "host", "domain", "genre") if role in roles)
            _doubt_one_person(raw, others, url, person, alone=alone)
        only = pa.array([options.person or person])
        part.columns["participant"] = cells.categorical(np.zeros(len(raw.table), np.int8), only)
    release(len(raw.table))
    _add_times(part, raw, found, options)
    _add_addresses(part, raw, roles, options)
    _choose_rows(part, raw, roles, options)
    _add_others(part, raw, roles, others)
    raw.table = pd.DataFrame()
    return part


def _tidy(raw: Raw, source: Source, options: Options) -> None:
    """Apply what is known of the source's own columns."""
    if source.only is not None:
        wanted = {*source.only.split(), plain(options.participant), plain(options.device)}
        raw.table = raw.table[[name for name in raw.table if plain(name) in wanted or role_of(name, options)]]
    apart = [name for name in raw.table.columns if plain(name) in source.set_apart.split()]
    if apart := [name for name in apart if role_of(name, options) == role_of(name, Options())]:
        raw.table = raw.table.rename(columns={name: f"source_{name}" for name in apart})
    for name in raw.table.columns:
        if change := source.replace.get(plain(name)):
            raw.table[name] = text_series(pc.replace_substring_regex(arrow_text(raw.table[name]), *change))
        if role_of(name, options) == "transition":
            raw.table[name] = _transitions(raw.table[name])


def _transitions(column: pd.Series) -> pd.Series:
    """In lower case. Chrome's number for one has its kind in the last byte."""
    codes, distinct = distinct_text(column)
    kinds = dict(enumerate(CHROME_TRANSITIONS.split()))
    words = [
        kinds.get(int(word) & 255) if re.fullmatch(r"-?\d+", word) else word.lower()
        for word in distinct.to_pylist()
    ]
    return spread(pa.array(words, pa.large_string()), codes)


def _doubt_one_person(raw: Raw, others: list[str], url: str, person: str, *, alone: bool) -> None:
    personal = raw.source is not None and raw.source.personal is not None
    if raw.source is not None and personal:
        others = [name for name in others if plain(name) not in str(raw.source.personal).split()]
    if not others:
        return
    suspect = like_participants(raw.table, others, url)
    if alone and suspect:
        raise InputError(
            f"{raw.name} has no usual column for the participant; found {listed(list(raw.table.columns))}. "
            f"Give {option('participant', suspect)}, or {option('person', person)} if it is one person's."
        )
    if suspect or (alone and not personal):
        raw.notes.append(
            f"{raw.name} has no participant column, so all of it is taken for one person, {person}. "
            f"If it has one, give {option('participant', suspect or 'COLUMN')}."
        )


def _add_times(part: Part, raw: Raw, found: Roles, options: Options) -> None:
    roles, (columns, *local) = found.columns, found.times
    if columns.date is not None and not re.search("%[Yy]", options.time_format or "%Y"):
        options = replace(options, time_format=None)  # it is for the time of day, which needs none
    zones = zones_of(raw, options, by_row="utc_offset" not in roles)
    instants, offsets = parse_times(
        written_times(columns, found.content),
        options,
        raw.place,
        zones,
        offsets_given="utc_offset" in roles,
        stated=columns.offset,
    )
    if local and not zones:
        with suppress(InputError):
            clock, _ = parse_times(
                written_times(local[0], found.content), options, raw.place, [], offsets_given=True
            )
            offsets = _offsets_between(instants, clock, offsets)
    if "utc_offset" in roles:
        given = _given_offsets(raw.table[roles["utc_offset"]], raw)
        offsets = np.where(np.isnan(given), offsets, given).astype(np.int16)
    if (instants != NO_TIME).all():
        raw.table[roles["time"]] = True  # frees the text, and still shows that no row is empty
    part.columns["time"] = pd.Series(instants, copy=False)
    part.columns["utc_offset"] = pd.Series(offsets, copy=False)


def _offsets_between(instants: np.ndarray, clock: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The offsets that a local time beside the UTC time shows, if all are offsets that a zone could have."""
    known = (instants != NO_TIME) & (clock != NO_TIME)
    minutes = np.where(known, clock - instants, 0) / MINUTE
    quarters = np.rint(minutes / 15) * 15
    if (np.abs(minutes - quarters) >= 1).any() or (np.abs(quarters) > 14 * 60).any():
        return otherwise
    return np.where(known & (otherwise == 0), quarters, otherwise).astype(np.int16)


def _given_offsets(column: pd.Series, raw: Raw) -> np.ndarray:
    minutes, unread = cells.numbers(column)
    if unread.any():
        clock = column.astype("str").str.extract(r"^\s*([+-])(\d\d):(\d\d)\s*$")
        minutes = minutes.fillna(
            (clock[0] + "1").astype(float) * (clock[1].astype(float) * 60 + clock[2].astype(float))
        )
    # Hours and seconds are the usual mistakes.
    odd = (unread & minutes.isna()) | minutes.abs().between(0, 15, "neither") | (minutes.abs() > 18 * 60)
    if odd.any():
        row = int(odd.argmax())
        raise InputError(
            f"{raw.place(row)}: utc_offset must be minutes east of UTC, such as 60 or -300, "
            f"not '{column.iloc[row]}'. Convert the column, or rename it."
        )
    return minutes.to_numpy()


def _trimmed(column: pd.Series, raw: Raw) -> pa.ChunkedArray:
    chunks = map_parts(partial(cells.trim, from_csv=raw.text), arrow_text(column).chunks, len(column))
    return pa.chunked_array(list(chunks), pa.large_string())


def _add_addresses(part: Part, raw: Raw, roles: dict[str, str], options: Options) -> None:
    """Fill ``url``, ``host`` and ``domain``, each with the most detail that the row has for it.

    Domains that follow from hosts are left to `join`, which works them out once for all parts.
    """
    ours = is_visits_table(raw.table.columns)
    levels = [role for role in ("url", "host", "domain") if role in roles] + ["genre"] * (
        ours and "genre" in roles
    )

    def best(*wanted: str) -> pa.ChunkedArray:
        text = None
        for level in (level for level in levels if level in wanted):
            if text is None or text.null_count:
                more = _trimmed(raw.table[roles[level]], raw)
                if level == "domain" and "subdomain" in roles:
                    more = with_subdomains(more, _trimmed(raw.table[roles["subdomain"]], raw))
                text = more if text is None else pc.coalesce(text, more)
        return text

    urls = best(*levels)
    if "url" in roles and not ours and (options.host or {"host", "domain"} & set(roles)):
        urls = with_sites(urls, best("host", "domain"), options.host)
    if raw.source is not None and raw.source.redirector:
        urls = unwrapped(urls, raw.source.redirector)
    part.columns["url"] = text_series(urls)
    if ours and "domain" in roles and (raw.manifest is not None or ("genre" in roles and "url" not in roles)):
        # An export's sites may have given way to genres, so they are taken as they are.
        part.columns["domain"] = cells.categorical(*encode(best("domain", "genre")))
        hosts = best("host", "domain", "genre")
        if "url" in roles and "host" not in roles:
            codes, names = host_codes(_trimmed(raw.table[roles["url"]], raw))
            hosts = pc.coalesce(names.take(pa.array(codes, mask=codes < 0)), hosts)
        part.columns["host"] = cells.categorical(*encode(hosts))
        return
    codes, names = host_codes(urls)
    short = flags(pc.less(pc.binary_length(urls), 5))
    codes[np.flatnonzero(short)[flags(pc.is_in(urls.filter(short), cells.NOTHING))]] = -1
    part.columns["host"] = cells.categorical(codes, names)


def _add_others(part: Part, raw: Raw, roles: dict[str, str], others: list[str]) -> None:
    targets = {name: role for role, name in roles.items() if role not in (*part.columns, "date", "domain")}
    targets |= {
        name: f"source_{name}" if name in (*part.columns, *roles, "domain") else name for name in others
    }
    for name in (name for name in raw.table.columns if name in targets):
        column, target = raw.table[name], targets[name]
        if target in _SECONDS and (seconds := _seconds(part, raw, name, target)) is not None:
            part.columns[target] = seconds
        elif target == "title":
            part.columns[target] = text_series(_trimmed(column, raw))
        elif raw.text:
            repeats = column.dtype == "category"
            tidy = cells.labels(column, from_csv=True) if repeats else text_series(_trimmed(column, raw))
            if target not in _TEXT:
                tidy = without_errors(tidy, name, raw)
            if tidy.notna().any() or not name.startswith("Unnamed: "):
                part.columns[target] = tidy
                part.text.add(target)
                part.untyped.update({target} - set(_TEXT))
        else:
            part.columns[target] = column


def _seconds(part: Part, raw: Raw, name: str, target: str) -> pd.Series | None:
    """A column of seconds, or None where it only has the name of one."""
    seconds, unread = cells.numbers(raw.table[name])
    rows = np.flatnonzero(unread if part.rows is None else unread & part.rows)
    if not len(rows):
        return seconds
    if target != "dwell" and seconds.isna().all():
        return None
    odd = raw.table[name].iloc[rows].astype("str").str.strip()
    if (grouped := odd.str.fullmatch(cells.GROUPED)).any():
        raise InputError(
            f"{raw.place(int(rows[grouped][0]))}: the comma in '{odd[grouped].iloc[0]}' ({name}) could mark "
            "thousands or decimals. Write the column with a decimal point and no commas."
        )
    raw.notes.append(
        f"{raw.place(int(rows[0]))}: '{odd.iloc[0]}' in {name} is no number of seconds. "
        f"Such cells are left missing ({len(rows):,} in all)."
    )
    return seconds


def _choose_rows(part: Part, raw: Raw, roles: dict[str, str], options: Options) -> None:
    columns = part.columns
    faults = {
        "no usable time": columns["time"].to_numpy() == NO_TIME,
        "no participant": columns["participant"].isna().to_numpy(),
        # An export keeps the place of a visit whose site it withholds.
        "no usable URL": columns["host"].isna().to_numpy() & (raw.manifest is None),
    }
    if raw.source is not None and raw.source.not_visits:
        column, value, reason = raw.source.not_visits
        faults = (
            {reason: (raw.table[column] == value).to_numpy(), **faults} if column in raw.table else faults
        )
    if options.web_only:
        codes, names = distinct_text(columns["host"])
        faults["an address that is not on the web"] = np.append(flags(pc.ends_with(names, ":")), False)[codes]
    unusable = np.logical_or.reduce(list(faults.values()))
    if not unusable.any():
        return
    rows = np.flatnonzero(unusable)
    rows = rows[_have_content(raw, unusable)]
    untimed = rows[faults["no usable time"][rows]]
    if len(untimed) and faults["no usable time"].all():
        names = [roles[role] for role in ("date", "time") if role in roles]
        written = " ".join(str(raw.table[name].iloc[untimed[0]]) for name in names)
        raise InputError(
            f"{raw.place(int(untimed[0]))}: '{written}' in {' and '.join(names)} "
            f"is no date and time, nor is any other row's. Give {option('time_format', 'FORMAT')}, with a "
            "format such as '%d.%m.%Y %H:%M', or s, ms or excel for a count. "
            "Or name another column with --time."
        )
    for reason, fault in faults.items():
        raw.leave_out(reason, np.sort(raw.number(rows[fault[rows]])))
        rows = rows[~fault[rows]]
    part.rows = ~unusable


def _have_content(raw: Raw, rows: Mask) -> Mask:
    """Which of these rows are more than an empty line or a repeat of the header."""
    content = np.zeros(rows.sum(), bool)
    for name, column in raw.table.items():
        text = column[rows].astype("str").str.strip(" \t\ufeff\x1a")
        content |= (text.notna() & (text != "") & (text != str(name))).to_numpy()
    return content
