"""Writing a table in pieces, as Parquet and as CSV, and for Stata if that is asked for."""

from contextlib import ExitStack
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from clickprint.arrays import BLOCK_ROWS
from clickprint.privacy.columns import COLUMNS, TABLES
from clickprint.privacy.files import Files
from clickprint.stata import write_dta
from clickprint.tables import write_csv
from clickprint.variable_labels import LABELS

_TEXT = (pa.string(), pa.large_string())


class TableFiles(ExitStack):
    """The tables of one folder. Their files are complete once the ``with`` block ends without an error."""

    def __init__(self, folder: Files, *, stata: bool = False) -> None:
        super().__init__()
        self.folder, self._stata = folder, stata
        self._writers: dict[str, pq.ParquetWriter] = {}
        self._beyond_ascii: set[str] = set()

    def __enter__(self) -> Self:
        self.push(lambda error, *_: None if error or not self._stata else self._write_stata_files())
        self.push(lambda error, *_: None if error else self._write_csv_files())
        return self

    @property
    def schemas(self) -> dict[str, pa.Schema]:
        return {name: self._writers[name].schema for name in TABLES if name in self._writers}

    def write(self, name: str, piece: pa.Table) -> None:
        if name not in self._writers:
            file = self.enter_context(self.folder.create(f"{name}.parquet"))
            self._writers[name] = self.enter_context(pq.ParquetWriter(file, piece.schema, compression="zstd"))
        self._writers[name].write_table(piece, row_group_size=2 * BLOCK_ROWS)
        texts = [pa.array(piece.column_names), *(column for column in piece.columns if column.type in _TEXT)]
        if not all(pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in texts):
            self._beyond_ascii.add(name)

    def _write_csv_files(self) -> None:
        """CSV comes last, when it is known whether Excel will need a byte-order mark."""
        for name in self._writers:
            with (
                self.folder.open(f"{name}.parquet") as file,
                pq.ParquetFile(file) as source,
                self.folder.create(f"{name}.csv") as target,
            ):
                write_csv(source.schema_arrow.empty_table(), target, bom=name in self._beyond_ascii)
                for group in range(source.num_row_groups):
                    write_csv(source.read_row_group(group, use_threads=False), target, header=False)

    def _write_stata_files(self) -> None:
        """Stata's format cannot be written in pieces, so each table is in memory whole."""
        labels = {name: meaning.partition(". ")[0].rstrip(".") for name, meaning in COLUMNS.items()} | LABELS
        for name in self._writers:
            with self.folder.open(f"{name}.parquet") as source, self.folder.create(f"{name}.dta") as target:
                write_dta(pd.read_parquet(source, dtype_backend="numpy_nullable"), target, labels=labels)
