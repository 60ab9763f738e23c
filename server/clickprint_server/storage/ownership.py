"""Which deployment a store outside the deployment folder belongs to, so that a copy cannot write to it.

A deployment is known by an empty directory in its folder. That directory's inode stays the same when the
folder is renamed, shared or mounted into a new container, and no copy has it. Each store, and the folder
itself, has a marker that names its owner. A folder whose own marker names somebody else is a copy.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import orjson

from clickprint_server.core import files
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.storage import integrity

MARKER = ".owner"

_IDENTITY = ".identity"


@dataclass(frozen=True)
class Owner:
    id: str
    folder: str

    def encoded(self) -> bytes:
        return orjson.dumps(asdict(self))

    @classmethod
    def decoded(cls, content: bytes) -> "Owner | None":
        stored = integrity.json_object(content) or {}
        return cls(str(stored["id"]), str(stored["folder"])) if {"id", "folder"} <= stored.keys() else None


_UNKNOWN = Owner("unknown", "another folder")


def owner_in(marker: Path) -> Owner | None:
    try:
        return Owner.decoded(marker.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None


def identity_of(root: Path) -> str | None:
    try:
        status = (root / _IDENTITY).stat()
    except OSError:
        return None
    # The time tells apart two disks that happen to use the same number.
    return f"{status.st_ino}-{int(status.st_mtime)}"


@dataclass(frozen=True)
class Ownership:
    """What the deployment in ``root`` may write to."""

    root: Path
    marker: str = MARKER

    def own_mark(self) -> Owner:
        (self.root / _IDENTITY).mkdir(mode=0o700, exist_ok=True)
        return Owner(identity_of(self.root) or "", str(self.root))

    def is_us(self, owner: Owner) -> bool:
        if owner.id != identity_of(self.root):
            return False
        # A snapshot of a file system keeps its inodes, and then the original is still in its place.
        there = Path(owner.folder)
        return there == self.root or identity_of(there) != owner.id or there.samefile(self.root)

    def original(self) -> Owner | None:
        """The deployment that this one was copied or restored from, unless it has taken over."""
        owner = owner_in(self.root / MARKER) or self._older_twin()
        return None if owner is None or self.is_us(owner) else owner

    def rival(self, owner: Owner | None, *, used: bool) -> Owner | None:
        """Whom a store with this marker belongs to, if not to us. One with no marker is the original's."""
        if owner is None:
            return self.original() if used else None
        return None if self.is_us(owner) else owner

    def rival_at(self, store: Path, *, used: bool = True) -> Owner | None:
        """As `rival`, for a folder or a file. Whatever lies inside the deployment folder is ours."""
        if store.resolve().is_relative_to(self.root) or not store.exists():
            return None
        return self.rival(owner_in(self._marker_of(store)), used=used)

    def claim(self, store: Path, *, used: bool = True) -> bool:
        """Mark a store as ours, unless it is another's. Returns whether we may write to it."""
        if self.rival_at(store, used=used):
            return False
        self.take(store)
        return True

    def require(self, store: Path, what: str, setting: str, *, used: bool = True) -> None:
        if rival := self.rival_at(store, used=used):
            raise RefusedError(self.explain(rival, f"{what} {store}", setting))
        self.take(store)

    def take(self, store: Path) -> None:
        if store.exists() and not store.resolve().is_relative_to(self.root):
            _mark(self._marker_of(store), self.own_mark())

    def settle(self) -> None:
        """Record in the folder whether it is an original, so that copies made from now on are known."""
        _mark(self.root / MARKER, self.original() or self.own_mark())

    def become_original(self) -> None:
        _mark(self.root / MARKER, self.own_mark())

    def become_copy(self, of_store: Path) -> None:
        _mark(self.root / MARKER, owner_in(self._marker_of(of_store)) or _UNKNOWN)

    def explain(self, rival: Owner, what: str, setting: str) -> str:
        return (
            f"{what} belongs to the deployment in {rival.folder}, and this copy leaves it alone. If this "
            f"one is its successor, run `clickprint take-over --dir {self.root}`; if it is a trial, give it "
            f"its own {setting}."
        )

    def _older_twin(self) -> Owner | None:
        """Format 1 had no markers. Of neighbours with the same secret, the oldest is the original."""
        secret = Path("keys", "log.key")
        for other in self.root.parent.glob(f"*/{secret}"):
            with suppress(OSError):
                ours, twin = self.root / secret, other.parent.parent
                is_older = other.stat().st_ctime_ns < ours.stat().st_ctime_ns
                if is_older and other.read_bytes() == ours.read_bytes() and (twin / "studies").is_dir():
                    return Owner(_UNKNOWN.id, str(twin))
        return None

    def _marker_of(self, store: Path) -> Path:
        return store / self.marker if store.is_dir() else store.with_name(store.name + self.marker)


def current_ownership(marker: str = MARKER) -> Ownership:
    return Ownership(current_deployment().root, marker)


def _mark(marker: Path, owner: Owner) -> None:
    if owner_in(marker) != owner:
        with files.replacing(marker) as file:
            file.write(owner.encoded())
