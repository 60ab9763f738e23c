"""Temporary files that are encrypted as they are written, for an export that the console is making.

They have no names on the disk, and their keys are only in memory. So a crash leaves nothing that can be read.
"""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_BLOCK_BYTES = 16
_BUFFER_BYTES = 2**18


class SealedFiles(ExitStack):
    """A `clickprint.privacy.files.Files` on the disk of ``folder``. Closing it discards every file."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._files: dict[str, tuple[IO[bytes], bytes]] = {}

    def names(self) -> list[str]:
        return sorted(self._files)

    def create(self, name: str) -> BinaryIO:
        self._files[name] = self.enter_context(self._nameless()), os.urandom(32)
        return io.BufferedWriter(_Encrypted(*self._files[name]), _BUFFER_BYTES)

    def open(self, name: str) -> BinaryIO:
        return io.BufferedReader(_Encrypted(*self._files[name]), _BUFFER_BYTES)

    @contextmanager
    def scratch(self) -> Iterator[BinaryIO]:
        with self._nameless() as file, io.BufferedRandom(_Encrypted(file, os.urandom(32))) as sealed:
            yield sealed

    def clear(self) -> None:
        self.close()
        self._files.clear()

    def _nameless(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._folder)


class _Encrypted(io.RawIOBase):
    """A view of a file through AES in counter mode, which lets a reader of Parquet start anywhere."""

    def __init__(self, file: IO[bytes], key: bytes) -> None:
        self._file, self._aes, self._position = file, algorithms.AES(key), 0

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        content = self._next(self._file.read(len(buffer)))
        buffer[: len(content)] = content
        return len(content)

    def write(self, content: Any) -> int:
        self._file.seek(self._position)
        return self._file.write(self._next(content))

    def _next(self, content: bytes) -> bytes:
        """Encrypt what stands at the position, and move past it. Decrypting is the same operation."""
        block, within = divmod(self._position, _BLOCK_BYTES)
        stream = Cipher(self._aes, modes.CTR(block.to_bytes(_BLOCK_BYTES))).encryptor()
        stream.update(bytes(within))
        self._position += len(content)
        return stream.update(content)
