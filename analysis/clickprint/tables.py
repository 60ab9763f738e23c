"""Writes a table as CSV whose text stays text in a spreadsheet.

A spreadsheet runs a cell that starts with ``=``, ``+``, ``-`` or ``@`` as a formula, so such text gets an
apostrophe in front. `cp.read` takes it off again. Times are ISO 8601, and a missing value is an empty cell.
"""

import codecs
import io
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from clickprint.arrays import BLOCK_ROWS, arrow_text
from clickprint.cores import streamed

# Text that looks guarded already gets one more apostrophe, so that taking one off is always right.
_FORMULA = r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])"  # noqa: RUF001


def write_csv(
    table: pd.DataFrame | pa.Table,
    target: Path | str | BinaryIO,
    *,
    header: bool = True,
    bom: bool | None = None,
) -> None:
    """Write a table without its index. To write in pieces, pass an open file and then ``header=False``.

    Excel needs a byte-order mark to read UTF-8, and some other programs trip over one. By default it is
    written only where the table has text beyond ASCII.
    """
    if isinstance(target, Path | str):
        with Path(target).open("wb") as file:
            write_csv(table, file, header=header, bom=bom)
        return
    table = _arrow_table(table) if isinstance(table, pd.DataFrame) else table
    names = _cells(pa.array(table.column_names, pa.string())).to_pylist()
    if header and (bom or (bom is None and not _is_ascii(table))):
        target.write(codecs.BOM_UTF8)

    def block(start: int) -> pa.Buffer:
        cells = pa.table([_cells(column) for column in table.slice(start, BLOCK_ROWS).columns], names=names)
        lines = pa.BufferOutputStream()
        pyarrow.csv.write_csv(cells, lines, pyarrow.csv.WriteOptions(include_header=header and start == 0))
        return lines.getvalue()

    target.writelines(streamed(block, range(0, max(len(table), 1), BLOCK_ROWS)))


def csv_bytes(table: pd.DataFrame | pa.Table, *, header: bool = True, bom: bool | None = None) -> bytes:
    """What `write_csv` writes, for a download."""
    file = io.BytesIO()
    write_csv(table, file, header=header, bom=bom)
    return file.getvalue()


def unguard(text: pa.Array) -> pa.Array:
    """Take off the apostrophes that `write_csv` adds."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.if_else(pc.match_substring_regex(text, f"^'{_FORMULA}"), pc.utf8_slice_codeunits(text, 1), text)


def _arrow_table(table: pd.DataFrame) -> pa.Table:
    columns = []
    for _, column in table.items():
        if column.dtype == object or isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
            columns.append(arrow_text(column))
        elif pd.api.types.is_timedelta64_dtype(column.dtype):
            columns.append(pa.array(column.dt.total_seconds()))
        else:
            columns.append(pa.array(column))
    return pa.table(columns, names=[str(name) for name in table.columns])


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _is_ascii(table: pa.Table) -> bool:
    texts = (column for column in map(_decoded, table.columns) if _is_text(column.type))
    return "".join(table.column_names).isascii() and all(
        pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in texts
    )


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = _decoded(column)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "TRUE", "FALSE")  # the one spelling that R, pandas and Excel all take
    if pa.types.is_timestamp(column.type):
        text = pc.binary_replace_slice(
            column.cast(pa.timestamp(column.type.unit)).cast(pa.string()), 10, 11, "T"
        )
        return pc.binary_join_element_wise(text, "Z", "") if column.type.tz else text
    if _is_text(column.type) and pc.any(risky := pc.match_substring_regex(column, f"^{_FORMULA}")).as_py():
        return pc.if_else(risky, pc.binary_replace_slice(column, 0, 0, "'"), column)
    return column
