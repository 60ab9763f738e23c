"""Where an export's files are written: a folder, or whatever else can hold named files."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol, cast


class Files(Protocol):
    def names(self) -> list[str]:
        """In alphabetical order."""

    def create(self, name: str) -> AbstractContextManager[BinaryIO]: ...

    def open(self, name: str) -> AbstractContextManager[BinaryIO]: ...

    def scratch(self) -> AbstractContextManager[BinaryIO]:
        """A file to write and read back. It has no name, so not even a crash leaves it behind."""


@dataclass(frozen=True)
class Folder:
    path: Path

    def names(self) -> list[str]:
        return sorted(path.name for path in self.path.iterdir())

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        """The file is on the disk when the block ends, so a lack of space has shown itself."""
        with (self.path / name).open("wb") as file:
            yield file
        sync(self.path / name)

    def open(self, name: str) -> BinaryIO:
        return (self.path / name).open("rb")

    def scratch(self) -> BinaryIO:
        return cast(BinaryIO, tempfile.TemporaryFile(dir=self.path))


def sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_bytes(files: Files, name: str, content: bytes) -> None:
    with files.create(name) as file:
        file.write(content)


def write_json(files: Files, name: str, content: object) -> None:
    write_bytes(files, name, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())


def fingerprint(files: Files, name: str) -> dict[str, int | str]:
    """A file's size and hash."""
    with files.open(name) as file:
        digest = hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
        return {"bytes": file.tell(), "sha256": digest}
