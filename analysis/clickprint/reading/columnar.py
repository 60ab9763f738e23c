"""Parquet and Arrow files, and DataFrames: rows that have their types already."""

import pandas as pd
import pyarrow.ipc

from clickprint.reading.archives import File
from clickprint.reading.columns import unique_names
from clickprint.reading.options import Options
from clickprint.reading.raw import Raw


def read_parquet(file: File, name: str, options: Options) -> Raw:
    return from_frame(pd.read_parquet(file.path_or_content()), name)


def read_feather(file: File, name: str, options: Options) -> Raw:
    with file.open() as content:
        return from_frame(pyarrow.ipc.open_file(pyarrow.py_buffer(content.read())).read_pandas(), name)


def from_frame(table: pd.DataFrame, name: str, first_row: int = 1) -> Raw:
    """A named index counts as a column."""
    manifest = table.attrs.get("manifest")
    levels = [level for level in table.index.names if level is not None and level not in table.columns]
    table = (table.reset_index(levels) if levels else table).reset_index(drop=True)
    table = table.set_axis(unique_names(table.columns), axis="columns")
    table.attrs = {}
    return Raw(name, table, numbers=first_row, manifest=manifest)
