"""Applying an erasure notice to an exported folder."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from clickprint.errors import InputError
from clickprint.privacy.columns import PERSONAL_TABLES
from clickprint.privacy.denominators import AFTER_NOTICES, flow_table, with_step
from clickprint.privacy.files import Folder, fingerprint, sync, write_json
from clickprint.privacy.folder import MANIFEST, STAGING, manifest_in, publish, read_json, staging
from clickprint.privacy.writing import TableFiles
from clickprint.reading.archives import File
from clickprint.reading.rosters import table_beside
from clickprint.stata import dta_without

_PSEUDONYM = re.compile(r"p-[0-9a-z]{12}")


@dataclass(frozen=True)
class Applied:
    reference: str
    removed: dict[str, int]
    """Rows, by table."""
    untouched: list[str]
    """Whatever else is in the folder. It is not the export's, and may hold these people too."""

    def __str__(self) -> str:
        rows = ", ".join(f"{count:,} from {table}" for table, count in self.removed.items() if count)
        lines = [f"Applied notice {self.reference}. Rows removed: {rows or 'none were left'}."]
        if self.untouched:
            lines.append(f"Not part of the export, so check these yourself: {', '.join(self.untouched)}.")
        return "\n".join(lines)


def apply_notice(notice: Path | str | Mapping[str, Any], folder: Path | str) -> Applied:
    """Remove a notice's people from every table of an export, and bring its manifest up to date.

    Each file is filtered on its own, so a holder's edits stay. Applying a notice again does no harm, and
    completes a run that was cut short.
    """
    folder = Path(folder)
    if not isinstance(notice, Mapping):
        notice = read_json(Path(notice), "an erasure notice", "notice", "export", "pseudonyms")
    gone = notice["pseudonyms"]
    if not isinstance(gone, list) or not gone or not all(_PSEUDONYM.fullmatch(str(name)) for name in gone):
        raise InputError("The notice lists no pseudonyms, or a damaged one. Ask for it again.")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the export's folder, unpacked.")
    with staging(folder, new=False) as hidden:
        manifest = manifest_in(folder)
        if manifest["id"] != notice["export"]:
            raise InputError(
                f"The notice is for the export {notice['export']}, but {folder} holds {manifest['id']}."
            )
        removed: dict[str, int] = {}
        for table in PERSONAL_TABLES:
            for suffix, without in _FILTERS.items():
                if (path := folder / f"{table}{suffix}").is_file():
                    kept, dropped = without(path, hidden / path.name, gone)
                    removed[table] = max(dropped, removed.get(table, 0))
                    sync(hidden / path.name)
                    manifest["files"][path.name] = fingerprint(Folder(hidden), path.name)
                    if table in manifest["counts"]:
                        manifest["counts"][table] = kept
        _update_flow(hidden, manifest)
        if notice["notice"] not in manifest["notices"]:
            manifest["notices"].append(notice["notice"])
        write_json(Folder(hidden), MANIFEST, manifest)
        publish(hidden)
    ours = {*manifest["files"], MANIFEST, STAGING, f"notice-{notice['notice']}.json"}
    return Applied(notice["notice"], removed, sorted({path.name for path in folder.iterdir()} - ours))


def _update_flow(hidden: Path, manifest: dict[str, Any]) -> None:
    """Add the people who remain as the flow's last step."""
    if (
        "flow" not in manifest
        or (people := table_beside(File(hidden / "participants.parquet"), "participants")) is None
    ):
        return
    manifest["flow"] = with_step(manifest["flow"], AFTER_NOTICES, people.reindex(columns=["arm"])["arm"])
    with TableFiles(Folder(hidden), stata="flow.dta" in manifest["files"]) as files:
        files.write("flow", flow_table(manifest["flow"]))
    manifest["files"] |= {path.name: fingerprint(Folder(hidden), path.name) for path in hidden.glob("flow.*")}


def _dta_without(source: Path, target: Path, gone: list[str]) -> tuple[int, int]:
    try:
        return dta_without(source, target, "participant", gone)
    except (ValueError, KeyError, struct.error):
        raise _unreadable(source) from None


def _parquet_without(source: Path, target: Path, gone: list[str]) -> tuple[int, int]:
    kept = 0
    try:
        with (
            pq.ParquetFile(source) as table,
            target.open("wb") as file,
            pq.ParquetWriter(file, table.schema_arrow, compression="zstd") as writer,
        ):
            for group in map(table.read_row_group, range(table.num_row_groups)):
                rest = group.filter(pc.invert(pc.is_in(group["participant"], pa.array(gone))))
                writer.write_table(rest)
                kept += len(rest)
            return kept, table.metadata.num_rows - kept
    except (pa.ArrowInvalid, KeyError):
        raise _unreadable(source) from None


def _csv_without(source: Path, target: Path, gone: list[str]) -> tuple[int, int]:
    names = re.compile("|".join(gone).encode())
    counts = [0, 0]
    with source.open("rb") as lines, target.open("wb") as file:
        records = _records(lines)
        header = next(records, b"")
        if b"participant" not in header or names.search(header):
            raise _unreadable(source)
        file.write(header)
        for record in records:
            if names.search(record):
                counts[1] += 1
            else:
                counts[0] += 1
                file.write(record)
    return counts[0], counts[1]


def _records(lines: Iterable[bytes]) -> Iterator[bytes]:
    """A CSV file's rows, byte for byte. A line break between quotes belongs to its cell."""
    row: list[bytes] = []
    quotes = 0
    for line in lines:
        row.append(line)
        quotes += line.count(b'"')
        if quotes % 2 == 0:
            yield b"".join(row)
            row.clear()
    if row:
        yield b"".join(row)


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or was saved in another form, so nothing was changed. Delete it and try again."
    )


_FILTERS: dict[str, Callable[[Path, Path, list[str]], tuple[int, int]]] = {
    ".csv": _csv_without,
    ".parquet": _parquet_without,
    ".dta": _dta_without,
}
