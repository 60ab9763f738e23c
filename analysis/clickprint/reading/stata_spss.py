"""Stata and SPSS files, with their dates and value labels. pyreadstat parses them."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from clickprint.reading.archives import File
from clickprint.reading.columnar import from_frame
from clickprint.reading.columns import role_of
from clickprint.reading.options import Options
from clickprint.reading.raw import DamagedError, Raw
from clickprint.reading.value_labels import with_labels

_TIMES = (
    (r"%-?t[cC]", 1e3, "1960-01-01"),
    (r"%-?t?d", 86_400e6, "1960-01-01"),
    (r"DATETIME|YMDHMS|[AEJS]?DATE", 1e6, "1582-10-14"),
    (r"[DM]?TIME", 1e6, None),
)
"""A display format, the microseconds in its unit, and where its count starts. A length has no start."""


def read_stata(file: File, name: str, options: Options) -> Raw:
    return _read(pyreadstat.read_dta, file, name, options)


def read_spss(file: File, name: str, options: Options) -> Raw:
    return _read(pyreadstat.read_sav, file, name, options)


def _read(parse: Callable[..., Any], file: File, name: str, options: Options) -> Raw:
    encoding = None if options.encoding == "utf-8" else options.encoding  # the file states its own
    try:
        # pyreadstat would convert each date in Python.
        table, about = parse(file.path_or_content(), disable_datetime_conversion=True, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise DamagedError(f"{name} is damaged or incomplete ({error}). Fetch or save it again.") from None
    for column in table.columns:
        if labels := about.variable_value_labels.get(column):
            table[column] = with_labels(table[column], labels, names=role_of(column, options) is not None)
        elif pd.api.types.is_string_dtype(table[column]):
            table[column] = table[column].astype("str").replace("", None)
        else:
            table[column] = _dated(pd.to_numeric(table[column]), about.original_variable_types[column] or "")
    return from_frame(table, name)


def _dated(numbers: pd.Series, display: str) -> pd.Series:
    for pattern, unit, start in _TIMES:
        if re.match(pattern, display):
            # Seconds since 1582 are exact to a few microseconds only, and Stata keeps milliseconds.
            counted = (np.rint(numbers.to_numpy(np.float64) * (unit / 1000))).astype("m8[ms]")
            return pd.Series(counted if start is None else np.datetime64(start, "ms") + counted)
    return numbers
