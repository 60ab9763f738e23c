"""Finds the files of visits in folders and archives, and the donations that have none."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from clickprint.errors import InputError
from clickprint.reading.archives import ARCHIVE, DAMAGE, File, members
from clickprint.reading.columns import role_of
from clickprint.reading.formats import format_of
from clickprint.reading.options import Options
from clickprint.reading.sources import (
    COMPANIONS,
    MAIN_FILES,
    OTHER_ACTIVITY,
    source_of_lines,
    source_of_start,
)

TAKEOUT = re.compile(r"Takeout( \d+| \(\d+\))?")

_DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".json", ".jsonl", ".ndjson"}
_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_EXPORTED = ("visits", "simulated_visits")
_CLUTTER = re.compile(
    r"\..*|~\$.*|__MACOSX|_SUCCESS|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\..*)?|.*-(wal|shm|journal)",
    re.IGNORECASE,
)


@dataclass
class Finder:
    """Lists files, and keeps account of the rest. Archives stay open on ``stack``."""

    stack: ExitStack
    options: Options
    skipped: list[str] = field(default_factory=list)
    """Files in a folder that are of no kind that holds visits."""
    manifests: dict[Path, File] = field(default_factory=dict)
    """The manifest beside each export's visits."""
    roots: set[Path] = field(default_factory=set)
    """The folders and archives that were asked for."""
    folders: set[Path] = field(default_factory=set)
    """Those, and the folders and archives in them, each of which could be somebody's donation."""
    packages: set[Path] = field(default_factory=set)
    """The folders that a program wrote for one person: a Takeout, a browser's export or its profile."""
    closed: set[Path] = field(default_factory=set)
    """Those of them whose subfolders are the program's too."""
    problems: dict[Path, str] = field(default_factory=dict)
    """Why a file or an archive gave no visits."""

    def find(self, path: Path) -> list[File]:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if not path.is_dir() and not path.is_file():  # a pipe can be read only once
            raise InputError(f"{path} is not an ordinary file. Save the data in one first.")
        if path.is_dir():
            self.roots.add(path)
            return self._choose(path, list(self._walk(path)))
        if (manifest := path.with_name("manifest.json")).is_file() and File(path).stem in _EXPORTED:
            self.manifests[path] = File(manifest)
        return self.find_in(File(path))

    def find_in(self, file: File) -> list[File]:
        """The file itself, or what it holds if it is an archive."""
        if not ARCHIVE.search(file.path.name):
            return [file]
        self.roots.add(file.path)
        return self._choose(file.path, members(file, self.stack))

    def _walk(self, root: Path) -> Iterator[File]:
        def fail(error: OSError) -> None:
            raise error

        for parent, folders, names in os.walk(root, onerror=fail, followlinks=True):
            folders[:] = [name for name in folders if not _CLUTTER.fullmatch(name)]
            self.folders.add(Path(parent))
            yield from (File(Path(parent, name)) for name in names if Path(parent, name).is_file())

    def _choose(self, root: Path, files: list[File], *, nested: bool = False) -> list[File]:
        by_path = {
            file.path: file
            for file in files
            if not any(map(_CLUTTER.fullmatch, file.path.relative_to(root).parts))
        }
        if {root / "manifest.json", root / "datapackage.json"} <= by_path.keys() and not any(
            file.stem == "visits" for file in files
        ):
            simulated = root / "simulated_visits.parquet"
            raise InputError(
                f"{root} holds an export of totals or measures, which has no visits. "
                + (
                    f"For simulated ones, give {simulated}."
                    if simulated in by_path
                    else "Export with another profile."
                )
            )
        self.folders.update([root], *(_folders_of(path, root) for path in by_path))
        chosen, loose = [], []
        for path, file in sorted(by_path.items()):
            if (main := _main_file(path, root, by_path)) is not None:
                self.packages.add(main.parent)
                self.closed.add(main.parent)
                chosen += [file] if main == path else []
                if main == path and (manifest := by_path.get(path.with_name("manifest.json"))):
                    self.manifests[path] = manifest
            elif not nested and ARCHIVE.search(path.name):
                chosen += self._unpack(file, nested=not root.is_dir())
            else:
                loose.append(file)
        return sorted(chosen + self._by_content(loose, root), key=lambda file: file.path)

    def _unpack(self, archive: File, *, nested: bool) -> list[File]:
        """One donor's faulty archive does not stop the reading of the others."""
        self.folders.add(archive.path)
        try:
            inside = members(archive, self.stack)
        except InputError:
            self.problems[archive.path] = f"{archive.path.name} is damaged or is no archive. Fetch it again."
            return []
        return self._choose(archive.path, inside, nested=nested)

    def _starts(self, files: list[File], root: Path) -> dict[File, str]:
        """The first text of each file, leaving out what is known to be no history in a donation."""
        starts = {}
        for file in files:
            takeouts = [path for path in _folders_of(file.path, root) if TAKEOUT.fullmatch(path.name)]
            if takeouts and file.suffix not in (".json", ".html"):
                continue
            try:
                start = file.text_head(self.options.encoding)
            except (*DAMAGE, OSError) as error:
                self._damaged(file, root, error)
                continue
            if COMPANIONS.search(start):
                self.packages.add(file.path.parent)
            elif not takeouts or source_of_start(start):
                starts[file] = start
            elif (
                "Chrome" in file.path.parent.name
                and file.path.parents[1] != takeouts[0]
                and (found := format_of(file.head))
            ):
                self.problems[file.path] = found.refusal(file.path.name)
        return starts

    def _by_content(self, files: list[File], root: Path) -> list[File]:
        starts = self._starts(files, root)
        donated = {file for file, start in starts.items() if source_of_start(start)}
        takeouts = [folder for file in donated if (folder := takeout_of(file)) is not None]
        self.packages.update(takeouts)
        self.closed.update(takeouts)
        shared = {file.path.parent for file in donated} | self.packages
        chosen = []
        for file, start in starts.items():
            if file in donated or self._could_hold_visits(
                file, start, among_others=file.path.parent in shared
            ):
                other = file not in donated and OTHER_ACTIVITY.search(start)
                if not (other and file.path.parent.parent / "Chrome" in shared):
                    chosen.append(file)
            else:
                self.skipped.append(file.path.name)
        return chosen

    def _damaged(self, file: File, root: Path, error: Exception) -> None:
        problem = f"is damaged, incomplete or locked ({str(error)[:80]}). Fetch it again, with no password."
        if root in self.roots:
            raise InputError(f"{file.path} {problem}") from None
        self.problems[file.path] = f"{file.path.name} {problem}"

    def _could_hold_visits(self, file: File, start: str, *, among_others: bool) -> bool:
        """``among_others`` says that a browser exported its history here, so that much else lies around."""
        if file.suffix in _WORKBOOK_SUFFIXES or file.suffix in (".sqlite", ".db"):
            return True
        if found := format_of(file.head):
            return found.table
        if source_of_lines(start):
            return True
        if file.suffix not in _DATA_SUFFIXES or not among_others or not self.options.visits:
            return file.suffix in _DATA_SUFFIXES
        roles = {role_of(word, self.options) for word in re.split(r'[",;|\t\r\n]', start)}
        return bool(roles & {"time", "date"}) and bool(roles & {"url", "host", "domain"} or "://" in start)

    def in_donated_archive(self, file: File) -> bool:
        """Whether the file is in one archive among others, in a folder that was asked for."""
        return any(
            ARCHIVE.search(path.name) and path in self.folders and path not in self.roots
            for path in file.path.parents
        )

    def without_visits(self, read: Collection[Path], fruitful: Collection[Path]) -> dict[Path, list[str]]:
        """Each outermost folder, archive or file that gave no visits, with what is known of the cause."""
        giving = {*fruitful, *(folder for path in fruitful for folder in path.parents)}
        barren = {*self.folders, *read, *self.problems} - giving
        # A program's own folders are nobody's donation, and a visit in one of them speaks for them all.
        spoken_for = self.closed & giving
        return {
            path: [cause for where, cause in self.problems.items() if where.is_relative_to(path)]
            for path in sorted(barren)
            if path.parent not in barren
            and (ARCHIVE.search(path.name) or spoken_for.isdisjoint(path.parents))
        }


def takeout_of(file: File) -> Path | None:
    """The Takeout that has this file where Google puts Chrome's history, or Chrome's part of My Activity."""
    if "Chrome" not in file.path.parent.name or (source := source_of_start(file.text_head())) is None:
        return None
    folders = file.path.parents[1 : 3 if source.fills_gaps_of else 2]
    return next((folder for folder in folders if TAKEOUT.fullmatch(folder.name)), None)


def _folders_of(path: Path, root: Path) -> list[Path]:
    """The folders around a file, from its own out to the root."""
    return list(path.parents[: len(path.parts) - len(root.parts)])


def _main_file(path: Path, root: Path, present: dict[Path, File]) -> Path | None:
    for folder in _folders_of(path, root):
        for mark, main in MAIN_FILES:
            if folder / mark in present and folder / main in present:
                return folder / main
    return None
