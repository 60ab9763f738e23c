"""A participant's stored browsing as tables. The dashboard, exports and analyses all start here."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import sqlalchemy as sa
from numpy.typing import NDArray

from clickprint_consent.events import COLUMNS
from clickprint_server.services.browsing.store import fields_of, opened_pages

_LONGEST_LINE = 2**19
"""Arrow's parser refuses a line of about 1 MB, whatever its block size."""
_TEXT = ("participant", "device", "kind", "url", "title", "transition")
_NULLABLE = ("tab", "window", "opener", "automatic")
_EVENTS = pa.schema(
    (name, pa.large_string() if name in _TEXT else pa.int64())
    for name in ("participant", "device", "grant", "skew", "number", *COLUMNS)
)
_STORED = pyarrow.json.ParseOptions(
    explicit_schema=pa.schema(
        (name, pa.list_(pa.large_string() if name in _TEXT else pa.int64())) for name in ("number", *COLUMNS)
    )
)


Opened = list[tuple[str, Sequence[Any], list[bytes]]]
"""Pages of batches, each with its participant and its decrypted documents."""


def events_of(participant_id: str, *conditions: sa.ColumnElement[bool]) -> pd.DataFrame:
    """Events with their ``device``, ``grant`` and ``number``. ``time`` is corrected by ``skew``.

    ``conditions`` on `Batch` narrow what is read.
    """
    return events_in(opened_of(participant_id, *conditions))


def opened_of(
    participant_id: str, *conditions: sa.ColumnElement[bool], damaged: list[Any] | None = None
) -> Opened:
    """The half of `events_of` that needs the database and the keys."""
    return [(participant_id, *page) for page in opened_pages(participant_id, *conditions, damaged=damaged)]


def events_in(opened: Opened) -> pd.DataFrame:
    """The other half, which any thread can do."""
    return _frame([_events(*page) for page in opened])


def _events(participant_id: str, page: Sequence[Any], documents: list[bytes]) -> pa.Table:
    stored = _parsed(documents)
    devices, *numbers = fields_of(page, "device_id", "grant_id", "skew", "first", "size")
    grants, skews, firsts, sizes = np.array(numbers, np.int64)
    batch = np.repeat(np.arange(len(page)), sizes)
    columns = {name: _flattened(stored[name], batch) for name in stored.column_names}
    counted = np.arange(len(batch)) + (firsts - np.cumsum(sizes) + sizes)[batch]
    columns |= {
        "participant": pa.repeat(participant_id, len(batch)),
        "device": pa.array(devices, pa.string()).take(batch),
        "grant": grants[batch],
        "skew": skews[batch],
        "number": pc.coalesce(columns["number"], counted),
        "time": pc.subtract(columns["time"], skews[batch]),
    }
    return pa.table({name: columns[name] for name in _EVENTS.names}).cast(_EVENTS)


def _parsed(documents: list[bytes]) -> pa.Table:
    """A row for each batch. Arrow parses them as lines of JSON, so that no event becomes a Python object."""
    blocks, tables = pyarrow.json.ReadOptions(use_threads=False, block_size=2 * _LONGEST_LINE), []
    for is_long, group in groupby(documents, lambda document: len(document) > _LONGEST_LINE):
        if is_long:
            tables += [pa.Table.from_pylist([orjson.loads(one)], _STORED.explicit_schema) for one in group]
        else:
            tables.append(pyarrow.json.read_json(pa.BufferReader(b"\n".join(group)), blocks, _STORED))
    return pa.concat_tables(tables)


def _flattened(lists: pa.ChunkedArray, batch: NDArray[np.int64]) -> pa.ChunkedArray:
    """A value for each event, with nulls for the batches that leave this column out."""
    if lists.null_count == len(lists):
        return pa.nulls(len(batch), lists.type.value_type)
    values = pc.list_flatten(lists)
    if lists.null_count == 0:
        return values
    absent = lists.is_null().to_numpy()[batch]
    return values.take(pa.array(np.cumsum(~absent) - 1, mask=absent))


def _frame(pages: list[pa.Table]) -> pd.DataFrame:
    table = pa.concat_tables(pages or [_EVENTS.empty_table()]).combine_chunks()
    return pd.DataFrame({name: _series(name, table[name]) for name in _EVENTS.names}, copy=False)


def _series(name: str, column: pa.ChunkedArray) -> Any:
    if name in _NULLABLE:
        return pd.arrays.IntegerArray(np.array(column.fill_null(0)), np.array(column.is_null()))
    return pd.array(column, "str") if name in _TEXT else np.array(column)
