"""Writes a table as a Stata file (format 118, for Stata 14 and later, and R's haven), with labels."""

import re
import textwrap
from collections.abc import Collection, Mapping
from datetime import date
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from pandas.io.stata import StataWriterUTF8  # type: ignore[attr-defined]

from clickprint.arrays import arrow_text, text_series
from clickprint.errors import InputError
from clickprint.variable_labels import LABELS

_LONGEST_NAME, _LONGEST_LABEL, _LONGEST_PADDED_TEXT = 32, 80, 100
_RESERVED = (
    r"_(all|b|coef|cons|n|N|pi|pred|rc|se|skip)|byte|double|float|if|in|int|long|str(\d+|L)|using|with"
)
_CODED = ("arm", "status", "wave", "state", "genre", "family", "class", "page_type", "transition", "source")
"""Text that models take as a factor. Ids are never among it, since a label would outlast an erased row."""
_YES_NO = {0: "no", 1: "yes"}


class _Writer(StataWriterUTF8):  # type: ignore[misc]
    def _check_column_names(self, data: pd.DataFrame) -> pd.DataFrame:
        """`_names` has done so. pandas would also rename words that Stata allows, such as class."""
        return data


def write_dta(
    table: pd.DataFrame, target: Path | str | BinaryIO, *, labels: Mapping[str, str] | None = None
) -> None:
    """Write a table without its index.

    Known columns get their meaning as a label, and ``labels`` adds others. Arms, waves, genres and truth
    values become labelled numbers. Times are in UTC if they have a zone, and a period is its first day. A
    name that Stata refuses is changed, and stands in the label.
    """
    meanings = {**LABELS, **(labels or {})}
    table = table.reset_index(drop=True)
    columns, variable_labels = {}, {}
    value_labels: dict[str, dict[int, str]] = {}
    for (given, column), name in zip(table.items(), _names(list(map(str, table.columns))), strict=True):
        columns[name], codes = _encoded(str(given), column)
        value_labels |= {name: codes} if codes else {}
        meaning = meanings.get(str(given), "" if given == name else str(given))
        variable_labels[name] = textwrap.shorten(meaning, _LONGEST_LABEL, placeholder="…")
    _write(pd.DataFrame(columns), target, variable_labels, value_labels)


def dta_without(source: Path, target: Path, column: str, values: Collection[str]) -> tuple[int, int]:
    """Copy a Stata file with its labels, but for the rows with these values. Counts kept and dropped."""
    import pyreadstat

    try:
        about = pyreadstat.read_dta(source, metadataonly=True)[1]
        table = pd.read_stata(source, convert_categoricals=False)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(str(error)) from None
    whole = [
        name for name in table.select_dtypes(float) if about.readstat_variable_types[name].startswith("int")
    ]
    table = table.astype(dict.fromkeys(whole, "Int32"))  # a missing value had made floats of them
    value_labels = dict(about.variable_value_labels)
    # Somebody who has encoded the ids in Stata has them as labels too.
    gone = {name: [code for code in own if own[code] in values] for name, own in value_labels.items()}
    if not (pd.api.types.is_string_dtype(table[column]) or column in value_labels):
        raise ValueError(f"{column} no longer holds ids")
    kept = table[~table[column].isin([*values, *gone.get(column, [])])]
    value_labels = {
        name: {
            code: text for code, text in own.items() if code not in gone[name] and not isinstance(code, str)
        }
        for name, own in value_labels.items()
    }
    labels = {name: label or "" for name, label in about.column_names_to_labels.items()}
    _write(kept, target, labels, {name: own for name, own in value_labels.items() if own})
    return len(kept), len(table) - len(kept)


def _write(
    table: pd.DataFrame, target: Path | str | BinaryIO, labels: dict[Any, str], value_labels: dict[Any, Any]
) -> None:
    times = table.select_dtypes("datetime")
    formats = {
        name: "td" if _is_day(str(name)) and own.dropna().dt.normalize().equals(own.dropna()) else "tc"
        for name, own in times.items()
    }
    texts = table.select_dtypes(["str", object])
    long = [name for name, own in texts.items() if len(own) and own.str.len().max() > _LONGEST_PADDED_TEXT]
    options: dict[str, Any] = {"convert_dates": formats, "convert_strl": long, "write_index": False}
    _Writer(target, table, variable_labels=labels, value_labels=value_labels, **options).write_file()


def _is_day(name: str) -> bool:
    return name in ("week", "month", "year") or name.endswith(("day", "date"))


def _names(given: list[str]) -> list[str]:
    if len(set(given)) < len(given):
        raise InputError("Two columns have the same name, which Stata does not allow. Rename one.")
    taken, names = set(given), []
    for name in given:
        valid = re.sub(r"[^A-Za-z0-9_À-ÖØ-öø-ÿ\u0100-\u1fff\u3040-\ud7a3]", "_", name)
        if not valid or re.fullmatch(rf"\d.*|{_RESERVED}", valid):
            valid = f"v_{valid}"
        new, number = valid[:_LONGEST_NAME], 1
        while new != name and new in taken:
            number += 1
            new = f"{valid[: _LONGEST_NAME - 1 - len(str(number))]}_{number}"
        taken.add(new)
        names.append(new)
    return names


def _encoded(name: str, column: pd.Series) -> tuple[pd.Series, dict[int, str]]:
    """A column in a type that Stata has, and the labels of its values."""
    kind = column.dtype.kind
    present = column.dropna() if column.dtype == object else column.iloc[:0]
    if kind == "b" or (len(present) and isinstance(present.iloc[0], bool)):
        return column.astype("boolean").astype("Int8"), _YES_NO
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time, {}
    if kind == "M" or (len(present) and isinstance(present.iloc[0], date)):
        times = pd.to_datetime(column, utc=True)
        return times.dt.tz_localize(None).dt.as_unit("ms"), {}
    if kind == "m":
        return column.dt.total_seconds(), {}
    if kind in "iuf":
        numbers = pd.Series(column.to_numpy(np.float64, na_value=np.nan)).replace([np.inf, -np.inf], np.nan)
        if kind == "f" or not numbers.abs().max() <= 2**53:
            return (numbers if kind == "f" or numbers.isna().all() else _text(column)), {}
        return (numbers.astype("Int32") if numbers.abs().max() < 2e9 else numbers), {}
    if name not in _CODED:
        return _text(column), {}
    codes, distinct = pd.factorize(text_series(arrow_text(column)), sort=name != "wave")
    return pd.Series(codes + 1, dtype="Int32").mask(codes < 0), dict(enumerate(distinct, 1))


def _text(column: pd.Series) -> pd.Series:
    return text_series(arrow_text(column)).fillna("").astype(object)
