"""The keys, kept as files outside the database, so that destroying one reaches every backup of the data."""

import hashlib
import hmac
import logging
import os
import threading
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import orjson
import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from flask import current_app

from clickprint_server.core import files
from clickprint_server.core.errors import RefusedError
from clickprint_server.storage import integrity, mirroring
from clickprint_server.storage.integrity import KEY_BYTES
from clickprint_server.storage.ownership import Ownership

Secret = Literal["cookies", "log"]
SECRETS: tuple[Secret, ...] = ("cookies", "log")

RESTORE_KEYS = "bring the keys back from their backup with `clickprint restore --keys FOLDER`"

_LOG = logging.getLogger(__name__)
_NONCE_BYTES = 12
# Windows would otherwise read a key as text, and change or cut it.
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Purpose(StrEnum):
    """A participant's two keys. Erasure destroys the first; the second lasts as long as consent records."""

    BROWSING = "browsing"
    IDENTITY = "identity"


class MissingKeyError(RefusedError):
    """A key that should exist is absent or damaged. It is never made anew, which would hide the loss."""


class _Zstandard(threading.local):
    """Setting these up takes longer than using them on a small batch, and threads cannot share them."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_ZSTANDARD = _Zstandard()


class Cipher:
    """Seals JSON values, or bytes, under one key. ``context`` ties a sealed value to its place."""

    def __init__(self, key: bytes) -> None:
        self._aes = AESGCM(key)

    def seal(self, value: Any, context: str) -> bytes:
        return self.seal_bytes(orjson.dumps(value), context)

    def open(self, sealed: bytes, context: str) -> Any:
        return orjson.loads(self.open_bytes(sealed, context))

    def seal_bytes(self, content: bytes, context: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, _ZSTANDARD.compress(content), context.encode())

    def open_bytes(self, sealed: bytes, context: str) -> bytes:
        """Raises `InvalidTag` for a value that is damaged."""
        if not isinstance(sealed, bytes) or len(sealed) < _NONCE_BYTES:
            raise InvalidTag
        packed = self._aes.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], context.encode())
        return _ZSTANDARD.decompress(packed)


class KeyStore:
    """The folder of keys and journals. Each change is also made in its backup under ``backup_root``.

    No backup is written to unless ``ownership`` says that it is this deployment's.
    """

    def __init__(
        self, folder: Path, backup_root: Path | None = None, ownership: Ownership | None = None
    ) -> None:
        self.folder, self.backup_root, self._ownership = folder, backup_root, ownership
        self.journal_path = folder / "journal.jsonl"
        self.backups_dir = folder / "backups"

    def make_folders(self) -> None:
        for folder in (self.folder, self.backups_dir, *(self.folder / purpose for purpose in Purpose)):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)

    def initialise(self) -> None:
        self.make_folders()
        for path in (self.journal_path, self.folder / mirroring.DESTROYED):
            files.create(path, b"")
        for name in SECRETS:
            files.create(self.folder / f"{name}.key", os.urandom(KEY_BYTES))

    @cached_property
    def _log_secret(self) -> bytes:
        return self.secret("log")

    @cached_property
    def fingerprint(self) -> str:
        """Names the deployment in its database and its backups, so that nobody mixes up two of them."""
        return hashlib.sha256(b"deployment" + self._log_secret).hexdigest()[:16]

    @property
    def backup(self) -> Path | None:
        """The folder that mirrors this one, once a backup has made it."""
        return self.backup_root / self.fingerprint if self.backup_root else None

    def may_write_to(self, copy: Path) -> bool:
        """Whether a copy of the keys is within reach, and this deployment's."""
        if self._ownership is None or not copy.is_dir():
            return False
        return self._ownership.claim(copy, used=any(copy.glob("*.key")))

    def lock_path(self, name: str) -> Path:
        """A lock that every collector of the deployment sees."""
        return self.folder / f"{name}.lock"

    def secret(self, name: Secret) -> bytes:
        return read_key(self.folder / f"{name}.key")

    def derive(self, label: str | bytes) -> bytes:
        """A key, or a keyed hash, that follows from the log's secret."""
        return hmac.digest(self._log_secret, label.encode() if isinstance(label, str) else label, "sha256")

    def path(self, participant_id: str, purpose: Purpose) -> Path:
        return self.folder.joinpath(purpose, f"{participant_id}.key")

    def create(self, participant_id: str) -> None:
        for purpose in Purpose:
            self.add_key(self.path(participant_id, purpose))

    def cipher(self, participant_id: str, purpose: Purpose) -> Cipher:
        # As text, since making a `Path` costs an upload more than reading the key does.
        return Cipher(read_key(f"{self.folder}/{purpose}/{participant_id}.key"))

    def is_usable(self, participant_id: str, purpose: Purpose) -> bool:
        return integrity.is_intact(self.path(participant_id, purpose))

    def is_destroyed(self, participant_id: str, purpose: Purpose) -> bool:
        """A key that is merely lost may come back."""
        return not self.path(participant_id, purpose).exists() and participant_id in self.destroyed(purpose)

    def destroy(self, participant_id: str, purpose: Purpose) -> None:
        """Destroy a key for good: a copy that is put back is destroyed again."""
        self.destroy_file(self.path(participant_id, purpose))

    def held(self, purpose: Purpose) -> set[str]:
        """The participants whose key is here."""
        return {path.stem for path in (self.folder / purpose).glob("*.key")}

    def destroyed(self, purpose: Purpose) -> set[str]:
        """The participants whose key was destroyed on purpose."""
        names = mirroring.destroyed_in(self.folder)
        return {Path(name).stem for name in names if name.startswith(f"{purpose}/")}

    def add_key(self, path: Path) -> None:
        self.add_file(path, os.urandom(KEY_BYTES))

    def add_file(self, path: Path, content: bytes) -> None:
        files.create(path, content)
        self._mirror(path)

    def append(self, path: Path, line: bytes) -> None:
        # Only the journal is never begun again, since an empty one would hide what was erased.
        files.append_line(path, line, create=path != self.journal_path)
        self._mirror(path)

    def destroy_file(self, path: Path) -> None:
        name = path.relative_to(self.folder).as_posix()
        if path.exists() or name not in mirroring.destroyed_in(self.folder):
            # An erasure has to work on a full disk too, and the key's own space may be all that there is.
            files.shred(path)
            self.append(self.folder / mirroring.DESTROYED, name.encode())
        self._mirror(path)

    def _mirror(self, path: Path) -> None:
        """A backup that is out of reach stops nobody: a chore brings it up to date later."""
        try:
            if self.backup and self.may_write_to(self.backup):
                copy = self.backup / path.relative_to(self.folder)
                mirroring.copy_file(path, copy, appended=True) if path.exists() else files.shred(copy)
        except (OSError, RefusedError):
            _LOG.exception("key_backup_failed")


def current_keys() -> KeyStore:
    keys: KeyStore = current_app.config["KEYS"]
    return keys


def read_key(path: Path | str) -> bytes:
    try:
        descriptor = os.open(path, _READ_BYTES)
    except FileNotFoundError:
        raise MissingKeyError(f"The key {path} is missing; {RESTORE_KEYS}.") from None
    try:
        key = os.read(descriptor, KEY_BYTES + 1)
    finally:
        os.close(descriptor)
    if not integrity.is_key(key):
        raise MissingKeyError(f"The key {path} is damaged; {RESTORE_KEYS}.")
    return key
