"""Opens a file the same way whether it is on disk, in memory, in an archive or compressed."""

import bz2
import gzip
import io
import json
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Self

import pyarrow as pa

from clickprint.errors import InputError

ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
DAMAGE = (
    pa.ArrowException,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    RuntimeError,  # zipfile's word for a password or a method that it lacks
)

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    # zstandard's own reader hides a missing end.
    rb"\x28\xb5\x2f\xfd": partial(pa.CompressedInputStream, compression="zstd"),
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_FEW_MEMBERS = 100
_HEAD_BYTES = 8192


def _from_disk(path: Path) -> IO[bytes]:
    return path.open("rb")


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive."""

    path: Path
    """Where it is. An archive counts as a folder."""
    store: Callable[[Path], AbstractContextManager[IO[bytes]]] = _from_disk
    """Opens any path of the same disk or archive."""
    in_memory: bool = False
    """Whether its content must stay off the disk, temporary folders included."""

    @classmethod
    def of_bytes(cls, name: str, content: bytes) -> Self:
        return cls(Path(name), lambda _: io.BytesIO(content), in_memory=True)

    def __str__(self) -> str:
        return str(self.path)

    def beside(self, name: str) -> AbstractContextManager[IO[bytes]]:
        return self.store(self.path.with_name(name))

    @property
    def suffix(self) -> str:
        return self._plain.suffix.lower()

    @property
    def stem(self) -> str:
        return self._plain.stem

    @property
    def _plain(self) -> Path:
        return self.path.with_suffix("") if self.path.suffix.lower() in _COMPRESSED else self.path

    @cached_property
    def _decompressor(self) -> Callable[[IO[bytes]], Any] | None:
        with self.store(self.path) as stored:
            start = stored.read(8)
        return next((opener for mark, opener in _DECOMPRESSORS.items() if re.match(mark, start)), None)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed."""
        decompress = self._decompressor
        with self.store(self.path) as stored:
            if decompress is None:
                yield stored
            else:
                with decompress(stored) as content:
                    yield content

    @property
    def is_plain(self) -> bool:
        """Whether the path holds the content as it is, so that a library can open it."""
        return self.store is _from_disk and self._decompressor is None

    def path_or_content(self) -> Path | IO[bytes]:
        """For a library that moves about in a file."""
        if self.is_plain:
            return self.path
        with self.open() as content:
            return io.BytesIO(content.read())

    def check_may_be_copied(self) -> None:
        if self.in_memory:
            raise InputError(
                f"{self.path.name} can be read only from a disk. Give its table as CSV, or in a zip."
            )

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The file's path, or that of a temporary copy of its content."""
        if self.is_plain:
            yield self.path
            return
        self.check_may_be_copied()
        with TemporaryDirectory(prefix="clickprint-") as folder:
            with self.open() as content, (copy := Path(folder, "content")).open("wb") as target:
                shutil.copyfileobj(content, target)
            yield copy

    @cached_property
    def head(self) -> bytes:
        with self.open() as content:
            return content.read(_HEAD_BYTES)

    def encoding(self, otherwise: str) -> str:
        """The encoding that the file's byte-order mark states, if it has one."""
        stated = json.detect_encoding(self.head)
        return otherwise if stated == "utf-8" else stated

    def text_head(self, encoding: str = "utf-8") -> str:
        return self.head.decode(self.encoding(encoding), errors="replace")

    @contextmanager
    def open_text(self, encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
        encoding = self.encoding(encoding)
        with self.open() as content, io.TextIOWrapper(content, encoding, errors, newline="") as text:
            yield text


def members(file: File, stack: ExitStack) -> list[File]:
    """The files in an archive. It stays open on ``stack``, unless it is small enough to open for each."""
    entries: dict[str, Any]
    extract: Callable[[Any], Any]
    try:
        if file.path.suffix.lower() == ".zip":
            with _zip(file) as zipped:
                entries = {entry.filename: entry for entry in zipped.infolist() if not entry.is_dir()}
            # A study can have more donors than a process may have open files.
            small = len(entries) <= _FEW_MEMBERS and file.is_plain
            extract = partial(_unzipped, file) if small else stack.enter_context(_zip(file)).open
        else:
            # Each step back in a compressed stream would start it again.
            tar = stack.enter_context(tarfile.open(stack.enter_context(file.on_disk())))  # noqa: SIM115
            entries, extract = {entry.name: entry for entry in tar if entry.isfile()}, tar.extractfile
    except (*DAMAGE, gzip.BadGzipFile):
        raise InputError(f"{file.path} is damaged or is no archive. Fetch it again.") from None
    # Some programs on Windows write their own separator.
    inside = {file.path / name.replace("\\", "/").lstrip("/"): entry for name, entry in entries.items()}

    def store(path: Path) -> Any:
        if path not in inside:
            raise FileNotFoundError(path)
        return extract(inside[path])

    return [File(path, store, file.in_memory) for path in inside]


def unpacked_size(file: File, most_bytes: int) -> int:
    """The bytes in each layer of a file, such as a workbook in a zip. Counting stops past ``most_bytes``."""
    waiting, size = [file], 0
    with ExitStack() as stack:
        while waiting and size <= most_bytes:
            # What is damaged is left to its reader, which names the cause.
            with suppress(*DAMAGE, OSError, InputError), (file := waiting.pop()).open() as opened:
                content = opened.read(most_bytes - size + 1)
                size += len(content)
                if content.startswith(b"PK") or ARCHIVE.search(file.path.name):
                    waiting += members(File.of_bytes("inner.zip", content), stack)
    return size


@contextmanager
def _zip(file: File) -> Iterator[zipfile.ZipFile]:
    with file.store(file.path) as stored, zipfile.ZipFile(stored) as zipped:
        yield zipped


@contextmanager
def _unzipped(file: File, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with _zip(file) as zipped, zipped.open(entry) as content:
        yield content
