"""Files that survive a power cut and that only their owner can read, and locks between processes."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from clickprint.system import IS_POSIX
from clickprint.system import locked as locked

if IS_POSIX:
    import fcntl

_PRIVATE = 0o600


def create(path: Path, content: bytes) -> None:
    """Write a file that must not exist yet. Nobody ever sees it half written."""
    if path.exists():
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole at the end of the block, or not at all."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _PRIVATE), "wb") as file:
            yield file
            sync(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def append_line(path: Path, line: bytes, *, create: bool = False) -> None:
    """Add a line to a file, which must exist unless ``create`` is given."""
    if create and not path.exists():
        path.touch(_PRIVATE)
        sync_folder(path.parent)
    with path.open("r+b") as file:
        if _ends_midway(file):
            # A crash or a full disk tore the last line. It was never acknowledged, so it can go.
            file.seek(0)
            file.seek(file.truncate(file.read().rfind(b"\n") + 1))
        file.write(line + b"\n")
        sync(file)


def ends_midway(path: Path) -> bool:
    """Whether a file's last line has no line break."""
    with path.open("rb") as file:
        return _ends_midway(file)


def _ends_midway(file: BinaryIO) -> bool:
    file.seek(-min(1, file.seek(0, os.SEEK_END)), os.SEEK_END)
    return file.read() not in (b"", b"\n")


def whole_lines(path: Path) -> list[bytes]:
    """The lines that `append_line` finished."""
    return path.read_bytes().split(b"\n")[:-1]


def shred(path: Path) -> None:
    """Remove a small file, if it is there, and overwrite what it held."""
    if path.exists():
        with path.open("r+b") as file:
            # Unlinked first, so that nobody can open it half overwritten. Windows removes no open file.
            if IS_POSIX:
                path.unlink(missing_ok=True)
            file.write(bytes(os.fstat(file.fileno()).st_size))
            sync(file)
        path.unlink(missing_ok=True)
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if not IS_POSIX:  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _flush_to_disk(descriptor)
    finally:
        os.close(descriptor)


def sync(file: BinaryIO) -> None:
    file.flush()
    _flush_to_disk(file.fileno())


def _flush_to_disk(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's cache. Some of its file systems offer nothing stronger.
    if IS_POSIX and (full_sync := getattr(fcntl, "F_FULLFSYNC", None)):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)
