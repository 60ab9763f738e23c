"""A bundle's files: writing them, and reading them back. ``docs/auditing.md`` gives the format."""

import zipfile
import zlib
from binascii import unhexlify
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import orjson

from clickprint_consent import strict_json
from clickprint_consent import terms as consent_terms
from clickprint_consent.checkpoints import Checkpoint
from clickprint_consent.entries import Entry
from clickprint_consent.errors import ConsentError
from clickprint_consent.notes import Signer, VerifierKey
from clickprint_consent.policy import CapturePolicy
from clickprint_consent.record import views
from clickprint_consent.record.history import History

CHECKPOINT, LOG, KEY, ABOUT, VERSIONS = "checkpoint", "log.jsonl", "key", "bundle.json", "versions"
SIGNATURE = "bundle.sig"
FORMAT = 2
"""A change to any view makes a new format, since the verifier draws the views of this one again."""
MAX_ZIPPED_BYTES = 2 * 2**30
MAX_ZIP_RATIO = 100
"""Each entry has 64 random bytes, so a bundle shrinks far less. Up to `SMALL_ZIP_BYTES` any ratio will do."""
SMALL_ZIP_BYTES = 16 * 2**20

_LITTER = frozenset({".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"})

Version = tuple[consent_terms.Terms, CapturePolicy]


@dataclass(frozen=True, kw_only=True)
class Bundle:
    key: VerifierKey
    checkpoint: Checkpoint
    entries: Sequence[Entry]
    versions: Mapping[str, Version]
    """By digest. Only those that the log names are written."""
    made_at: int
    simulated: bool = False
    format: int = FORMAT
    signature: str = ""
    """The `statement` as a signed note. The first format has none."""

    @property
    def about(self) -> dict[str, Any]:
        return {"format": self.format, "made_at": self.made_at, "simulated": self.simulated}

    @property
    def statement(self) -> str:
        """What the views depend on beside the log, tied to the checkpoint. It cannot be read as one."""
        signed = self.about | {"size": self.checkpoint.size, "root": self.checkpoint.root.hex()}
        return f"clickprint bundle {orjson.dumps(signed, option=orjson.OPT_SORT_KEYS).decode()}\n"

    def signed_by(self, signer: Signer) -> Self:
        return replace(self, signature=signer.sign(self.statement))

    def history(self) -> History:
        return History(
            self.entries, {digest: terms for digest, (terms, _) in self.versions.items()}, self.made_at
        )

    def views(self, history: History) -> Iterator[tuple[str, bytes]]:
        policies = {terms["policy"]: policy for terms, policy in self.versions.values()}
        return views.render(
            history,
            key=self.key,
            checkpoint=self.checkpoint,
            simulated=self.simulated,
            policy_of=policies.get,
        )

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each file's path and content. The checkpoint is last, so half a bundle cannot pass for a whole."""
        history = self.history()
        yield LOG, b"".join(map(_line, self.entries))
        yield from self.sources(history)
        yield from self.views(history)
        yield SIGNATURE, self.signature.encode()
        yield CHECKPOINT, self.checkpoint.note.encode()

    def sources(self, history: History) -> Iterator[tuple[str, bytes]]:
        """The files, beside the log, that the views are drawn from."""
        yield ABOUT, _json(self.about)
        yield KEY, f"{self.key}\n".encode()
        for form in history.forms:
            terms, policy = self.versions[form.digest]
            folder = f"{VERSIONS}/{form.folder}"
            yield f"{folder}/terms.json", _json({name: terms[name] for name in terms if name != "forms"})
            yield f"{folder}/policy.json", _json(policy.to_dict())
            for language, text in terms["forms"].items():
                yield f"{folder}/consent.{language}.md", text.encode()

    def write(self, folder: Path) -> None:
        for name, content in self.files():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A zip's content as a folder, for the length of the block. Any other path is given back as it is."""
    # A download that broke off has lost the end by which a zip is known.
    if not path.is_file() or not (zipfile.is_zipfile(path) or path.suffix.lower() == ".zip"):
        yield path
        return
    with TemporaryDirectory() as temporary:
        try:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(temporary, _checked_members(path, archive.infolist()))
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UnicodeDecodeError):
            raise ConsentError(f"{path} is damaged or has a password; download or unpack it again.") from None
        # Zipping a folder by hand puts its files one level down.
        top = [inner for inner in Path(temporary).iterdir() if not is_litter(Path(inner.name))]
        yield top[0] if len(top) == 1 and top[0].is_dir() else Path(temporary)


def _checked_members(path: Path, members: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    size = sum(member.file_size for member in members)
    if size > max(SMALL_ZIP_BYTES, MAX_ZIP_RATIO * path.stat().st_size):
        raise ConsentError(f"{path} unpacks to far more than a bundle does; ask for the bundle again.")
    if size > MAX_ZIPPED_BYTES:
        raise ConsentError(f"{path} unpacks to over 2 GiB; unpack it yourself, and give the folder.")
    for member in members:
        if member.header_offset < 0:
            raise zipfile.BadZipFile
        # Windows PowerShell parts folders with a backslash.
        member.filename = member.filename.replace("\\", "/")
    # Windows and macOS would unpack names that differ only in case into one file.
    places = {
        tuple(part for part in member.filename.lower().split("/") if part not in ("", ".", ".."))
        for member in members
    }
    if len(places) < len(members):
        raise ConsentError(f"{path} holds two files of one name; ask for the bundle again.")
    return members


def is_litter(name: Path) -> bool:
    """Whether a file manager leaves a file of this name in any folder that it opens or zips."""
    return name.name in _LITTER or (
        _LITTER.issuperset(name.parts[:1]) and (not name.suffix or name.name[:2] == "._")
    )


def read_entry(line: bytes) -> Entry:
    """Raises ValueError, LookupError or TypeError for a line that is not an entry."""
    fields = strict_json.loads(line)
    entry = Entry(fields["index"], unhexlify(fields["commitment"]), fields.get("salt"), fields.get("body"))
    well_typed = type(entry.position) is int and isinstance(entry.body, dict | None)
    if not well_typed or not fields.keys() <= {"index", "commitment", "salt", "body"}:
        raise ValueError("not an entry")
    return entry


def read_version(folder: Path) -> Version:
    """The terms as these files give them. Their digest says whether they are the right ones."""
    policy = CapturePolicy.from_dict(read_json(folder / "policy.json"))
    forms = {form.name.split(".")[1]: read_text(form) for form in sorted(folder.glob("consent.*.md"))}
    return read_json(folder / "terms.json") | {"forms": forms}, policy


def read_json(path: Path) -> Any:
    return strict_json.loads(read_text(path).encode())


def read_text(path: Path) -> str:
    """Line endings and a byte-order mark may have changed on the way, and mean nothing."""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _line(entry: Entry) -> bytes:
    fields = {"index": entry.position, "commitment": entry.commitment.hex()}
    opening = {} if entry.body is None else {"salt": entry.salt, "body": entry.body}
    return orjson.dumps(fields | opening, option=orjson.OPT_APPEND_NEWLINE)


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
