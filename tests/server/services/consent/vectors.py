"""The test vectors that hold `audit verify` and the packet's verifier to the same answers.

Each makes a bundle, and what was kept beside it, from the `study` of test_verification.py. Its log has 15
entries: the packet in entry 2, three consents from entry 3, an amendment in entry 9 and a stop in entry 12.
"""

import codecs
import hashlib
import hmac
import io
import json
import re
import struct
import tarfile
import textwrap
import warnings
import zipfile
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from clickprint_consent import merkle
from clickprint_consent.checkpoints import Checkpoint, Proof
from clickprint_consent.entries import Entry, commitment
from clickprint_consent.notes import Signer

SOUND, NOT_SOUND, UNUSABLE = "sound", "not-sound", "unusable"
MARKUP = "<img src=x onerror=alert(1)>"


@dataclass(frozen=True)
class Vector:
    answer: str
    named: str
    """Words that both verdicts have."""
    bundle: Callable = lambda study: study.files
    """Makes the files by name, or a whole zip."""
    kept: Callable = lambda study: {}
    """Makes what was kept, by file name."""
    only_python: bool = False
    """Whether the fault lies in a view or in the rules of consent, so that the packet finds none."""
    packet: Callable | None = None
    predates_packet: bool = False
    """Whether the packet gives just the key, and is no earlier checkpoint."""


def written(study, name):
    """The paths of a vector's packet, bundle and kept files."""
    if name not in study.written:
        vector, folder = VECTORS[name], study.root / f"vector-{len(study.written)}"
        folder.mkdir()
        files = {"bundle.zip": vector.bundle(study)} | vector.kept(study)
        for file, content in files.items():
            (folder / file).write_bytes(zipped(content.items()) if isinstance(content, dict) else content)
        packet = vector.packet(study) if vector.packet else study.root / "packet.html"
        study.written[name] = [packet, *(folder / file for file in files)]
    return study.written[name]


def zipped(members, compression=zipfile.ZIP_STORED, stream=io.BytesIO, zip64=False):
    with (
        zipfile.ZipFile(out := stream(), "w", compression) as archive,
        warnings.catch_warnings(action="ignore"),
    ):
        for name, content in members:
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(content)
    return out.getvalue()


def rebuilt(study, bodies, signer=None, commit=commitment):
    """The bundle that whoever holds a key could make. A body that is unchanged keeps its salt."""
    old, signer = {json.dumps(entry.body): entry for entry in study.bundle.entries}, signer or study.signer
    entries = [
        old.get(json.dumps(body), Entry(0, commit(bytes(32), body), "00" * 32, body))._replace(
            position=position
        )
        for position, body in enumerate(bodies)
    ]
    root = merkle.root(len(entries), merkle.tree_of(entry.commitment for entry in entries))
    checkpoint = Checkpoint.sign(signer, len(entries), root)
    return replace(study.bundle, entries=entries, key=signer.key, checkpoint=checkpoint).signed_by(signer)


def signed(change, **options):
    """A bundle with other bodies, signed anew."""
    return lambda study: dict(
        rebuilt(study, change([entry.body for entry in study.bundle.entries]), **options).files()
    )


def with_lines(change, bundle=Vector.bundle):
    def make(study):
        files = bundle(study)
        lines = change([json.loads(line) for line in files["log.jsonl"].splitlines()])
        return files | {"log.jsonl": "".join(json.dumps(line) + "\n" for line in lines).encode()}

    return make


def with_line(index, change):
    return with_lines(lambda log: [*log[:index], change(log[index]), *log[index + 1 :]])


def edited(pattern, old, new, bundle=Vector.bundle):
    def make(study):
        files = bundle(study)
        [name] = (name for name in files if fnmatch(name, pattern))
        assert old.encode() in files[name]
        return files | {name: files[name].replace(old.encode(), new.encode("utf-8", "surrogateescape"), 1)}

    return make


def renamed(pattern, new):
    return lambda study: {re.sub(pattern, new, name): content for name, content in study.files.items()}


def without(pattern):
    return lambda study: {
        name: content for name, content in study.files.items() if not fnmatch(name, pattern)
    }


def added(name, bundle=Vector.bundle):
    def make(study):
        files = bundle(study)
        version = min(name for name in files if name.startswith("versions/")).rpartition("/")[0]
        return files | {name.format(version=version): b"All is well."}

    return make


def refused(named, bundle, **more):
    return Vector(NOT_SOUND, named, bundle, **more)


# The log


def renumbered(lines):
    return [line | {"index": index} for index, line in enumerate(lines)]


def without_body(line):
    return {"index": line["index"], "commitment": line["commitment"]}


def with_body(line, **changes):
    return line | {"body": line["body"] | changes}


def recommitted(line):
    return line | {"commitment": commitment(bytes.fromhex(line["salt"]), line["body"]).hex()}


def removal(kinds=None, **changes):
    """The entries of the person who stopped, or those of some kinds, are emptied and declared to be."""

    def make(study):
        theirs = [entry for entry in study.bundle.entries if entry.body["participant"] == study.stopping]
        taken = [entry.position for entry in theirs if kinds is None or entry.body["kind"] in kinds]
        body = {
            "kind": "bodies_removed",
            "participant": None,
            "participants": [study.stopping],
            "entries": taken,
        }
        declared = signed(lambda log: [*log, log[-1] | body | changes])
        return with_lines(
            lambda log: [without_body(line) if line["index"] in taken else line for line in log], declared
        )(study)

    return make


_LOG = {
    "edited": refused(
        "edited: the content of entry 3", with_line(3, lambda line: with_body(line, language="de"))
    ),
    "edited with its hash": refused(
        "replaced", with_line(3, lambda line: recommitted(with_body(line, at=1)))
    ),
    "another salt": refused("the content of entry 3", with_line(3, lambda line: line | {"salt": "11" * 32})),
    "no salt": refused("the content of entry 3", with_line(3, lambda line: line | {"salt": None})),
    "removed": refused("removed: the log lacks entry 4", with_lines(lambda log: log[:4] + log[5:])),
    "removed and renumbered": refused(
        "entries were removed", with_lines(lambda log: renumbered(log[:4] + log[5:]))
    ),
    "reordered": refused(
        "reordered: out of place are entries 0, 1", with_lines(lambda log: [log[1], log[0], *log[2:]])
    ),
    "reordered and renumbered": refused(
        "reordered", with_lines(lambda log: renumbered([log[1], log[0], *log[2:]]))
    ),
    "inserted": refused("one entry too many at entry 2", with_lines(lambda log: [*log[:3], *log[2:]])),
    "inserted and renumbered": refused(
        "but 15 were signed", with_lines(lambda log: renumbered([*log[:3], *log[2:]]))
    ),
    "truncated": refused("it has 13 of 15 entries", with_lines(lambda log: log[:-2])),
    "emptied": refused("cut short", with_lines(lambda log: [])),
    "body removed": refused("body of entry 12 was removed", with_line(12, without_body)),
    "not an entry": refused("Line 4 of log.jsonl", with_line(3, lambda line: ["x"])),
    "a further field": refused("Line 4 of log.jsonl", with_line(3, lambda line: line | {"note": "x"})),
    "removal of some entries": refused("only some", removal({"stop"})),
    "removal of nothing": refused("without saying of what", removal(entries=None)),
    "removal too early": refused("before their retention had ended", removal(), only_python=True),
    "consent to an old form": refused(
        "not approved and open", signed(lambda log: [*log, log[3]]), only_python=True
    ),
}


# Where JavaScript and Python read or write JSON differently


def appended(**details):
    return lambda log: [*log, log[-1] | {"kind": "data_access", "participant": None, "what": "x"} | details]


def not_canonical(salt, body):
    return hmac.digest(salt, json.dumps(body, sort_keys=True, separators=(",", ":")).encode(), "sha256")


_AWKWARD = {
    "numbers": [1.0, -0.0, 0.1 + 0.2, 1e-7, 1e16, 1e21, 5e-324, 2**53 - 1],
    "\U0001f600": "after U+FB33 by code point, and before it in UTF-16",
    "\ufb33": 'é e\u0301 \x7f \x1f \u2028 \ufeff </script> "\\',
    "10": {"9": [], "10": {}, "__proto__": {"a": 1}, "toJSON": None},
}
_JSON = {
    "awkward values": Vector(SOUND, "(16 in all)", signed(appended(**_AWKWARD))),
    "awkward values, escaped": Vector(SOUND, "(16 in all)", with_lines(list, signed(appended(**_AWKWARD)))),
    "each length of a block": Vector(
        SOUND, "(85 in all)", signed(lambda log: log + [appended(what="x" * n)(log)[-1] for n in range(70)])
    ),
    "1.0 committed as written": refused("content of entry 15", signed(appended(n=1.0), commit=not_canonical)),
    "integer beyond a double": refused("edited", signed(appended(n=10**16), commit=not_canonical)),
    "float edited to a near integer": refused(
        "edited",
        edited("log.jsonl", "1e+20", "100000000000000000001", with_lines(list, signed(appended(n=1e20)))),
    ),
    "index as a float": refused("Line 4 of", edited("log.jsonl", '"index":3,', '"index":3.0,')),
    "index as true": refused("Line 2 of", edited("log.jsonl", '"index":1,', '"index":true,')),
    "repeated name in a body": refused(
        "Line 13 of", edited("log.jsonl", '"kind":"stop"', '"kind":"pause","kind":"stop"')
    ),
    "repeated name, escaped": refused("Line 1 of", edited("log.jsonl", '"body":', '"b\\u006fdy":{},"body":')),
    "half a surrogate pair": refused("Line 1 of", edited("log.jsonl", '"actor":"', '"actor":"\\ud800')),
    "nested too deeply": refused(
        "Line 1 of", edited("log.jsonl", '"actor":', f'"a":{"[" * 300}{"]" * 300},"actor":')
    ),
    "not UTF-8": refused("Line 1 of", edited("log.jsonl", '"actor":"', '"actor":"\udcff')),
    "spaces in hex": refused("Line 1 of", edited("log.jsonl", '"commitment":"', '"commitment":"  ')),
    "markup as a version": refused(
        "<img src=x o, which the log", with_line(2, lambda line: with_body(line, version=MARKUP))
    ),
}


# The versions and the other files

_UNSIGNED = "checkpoint is not signed"
_ABOUT = "bundle.json was edited"


def swapped_numbers(found):
    return f"versions/{3 - int(found[1])}-"


def with_signature(change):
    def make(study):
        text, _, signature = study.files["checkpoint"].rpartition(b" ")
        return study.files | {"checkpoint": b"%b %b\n" % (text, b64encode(change(b64decode(signature))))}

    return make


def plus_the_order(signature):
    """The same point, which RFC 8032 refuses in this form."""
    order = 2**252 + 27742317777372353535851937790883648493
    return signature[:36] + (int.from_bytes(signature[36:], "little") + order).to_bytes(32, "little")


_FILES = {
    "form edited": refused(
        "The form in versions/1-", edited("versions/1-*/consent.en.md", "never", "always")
    ),
    "translation edited": refused(
        "The form in versions/2-", edited("versions/2-*/consent.de.md", "Risiken", "Chancen")
    ),
    "form in other code points": refused(
        "The form in versions/2-", edited("versions/2-*/consent.de.md", "ü", "u\u0308")
    ),
    "translation removed": refused("The form in versions/2-", without("versions/2-*/consent.de.md")),
    "translation added": refused("The form in versions/1-", added("{version}/consent.fr.md")),
    "terms edited": refused("The form in versions/1-", edited("versions/1-*/terms.json", "24", "240")),
    "terms broken": refused("is missing, or was edited", edited("versions/1-*/terms.json", "{", "")),
    "terms with a repeated name": refused(
        "is missing, or was edited", edited("versions/1-*/terms.json", "{", '{"days": 1,')
    ),
    "terms with forms": refused(
        "terms.json is missing, or does not", edited("versions/1-*/terms.json", "{", '{"forms": "Other",')
    ),
    "policy edited": refused(
        "capture policy in versions/1-",
        edited("versions/1-*/policy.json", '"titles": false', '"titles": true'),
    ),
    "policy with a float": refused("versions/1-", edited("versions/1-*/policy.json", ": 300,", ": 300.0,")),
    "policy removed": refused("is missing, or was edited", without("versions/1-*/policy.json")),
    "version removed": refused("which the log names, is missing", without("versions/1-*")),
    "versions' numbers swapped": refused("was added or renamed", renamed(r"versions/(\d)-", swapped_numbers)),
    "checkpoint edited": refused(_UNSIGNED, edited("checkpoint", "\n15\n", "\n14\n")),
    "checkpoint with more": refused(_UNSIGNED, edited("checkpoint", "clickprint", "Approved. clickprint")),
    "signature edited": refused(
        _UNSIGNED, with_signature(lambda old: old[:9] + bytes([old[9] ^ 1]) + old[10:])
    ),
    "signature out of range": refused(_UNSIGNED, with_signature(plus_the_order)),
    "key replaced": refused(
        _UNSIGNED, lambda study: study.files | {"key": f"{other_signer(study).key}\n".encode()}
    ),
    "key with more": refused("The file key", edited("key", "\n", "\nTrust this one.")),
    "another key": refused("another key", lambda study: signed(list, signer=other_signer(study))(study)),
    "checkpoint removed": refused("The file checkpoint is missing", without("checkpoint")),
    "log removed": refused("The file log.jsonl is missing", without("log.jsonl")),
    "date removed": refused(_ABOUT, edited("bundle.json", "made_at", "made")),
    "date edited": refused(_ABOUT, edited("bundle.json", '"made_at": 1', '"made_at": 2')),
    "date edited with the views": refused(
        _ABOUT, lambda study: dict(replace(study.bundle, made_at=study.bundle.made_at + 10**10).files())
    ),
    "format lowered": refused(
        _ABOUT, edited("bundle.json", '"format": 2', '"format": 1', without("bundle.sig"))
    ),
    "format raised": refused(_ABOUT, edited("bundle.json", '"format": 2', '"format": 3')),
    "field added": refused("bundle.json", edited("bundle.json", "{", '{"signature": "x",')),
    "bundle.sig removed": refused("bundle.sig is missing", without("bundle.sig")),
    "bundle.sig of another": refused(
        "another bundle's", lambda study: study.files | {"bundle.sig": study.first["bundle.sig"]}
    ),
    "page edited": refused("The view forms.html", edited("forms.html", "never", "always"), only_python=True),
    "table edited": refused(
        "The view participants.csv", edited("participants.csv", "stopped", "active"), only_python=True
    ),
    "view removed": refused("The view log.csv is missing", without("log.csv")),
    "file added": refused(f"{MARKUP} was added", added(MARKUP)),
    "file added to the versions": refused("note.txt was added", added("versions/note.txt")),
    "file added to a version": refused("consent.en.html was added", added("{version}/consent.en.html")),
}


def other_signer(study):
    return Signer(study.signer.key.name, bytes(32))


# What was kept


def stop_hidden(log):
    return [body | {"kind": "pause"} if body["kind"] == "stop" else body for body in log]


def kept(*names):
    return lambda study: {Path(name).name: (study.root / name).read_bytes() for name in names}


def proof_in(study, name="receipt.html"):
    return Proof.find((study.root / name).read_text(encoding="utf-8"))


def mailed(change):
    return lambda study: {"mail.txt": str(change(study)).encode()}


def rewrapped(study):
    lines = "\n".join(textwrap.fill(line, 60) for line in str(proof_in(study)).split("\n"))
    return f"\ufeffDear board,\n\n{textwrap.indent(lines, '  ')}\nThanks".replace("\n", "\r\n").replace(
        "—", "-"
    )


def other_body(study):
    proof = proof_in(study)
    return replace(proof, opening=proof.opening | {"body": proof.opening["body"] | {"language": "de"}})


def before_the_packet(study):
    bundle = rebuilt(study, [entry.body for entry in study.bundle.entries[:2]])
    return dict(replace(bundle, made_at=bundle.made_at - 10**6).signed_by(study.signer).files())


def earlier(study):
    return {"first.zip": study.first}


_REWRITTEN, _NO_PROOF = "The log was rewritten", "does not hold"
_KEPT = {
    "receipts and an earlier bundle": Vector(
        SOUND,
        "It proves the erasure of",
        kept=lambda study: kept("receipt.html", "erased.html")(study) | earlier(study),
    ),
    "a receipt in a mail": Vector(SOUND, "It proves the consent of", kept=mailed(rewrapped)),
    "a receipt in a reply": Vector(
        SOUND,
        "It proves the consent of",
        kept=mailed(lambda study: textwrap.indent(str(proof_in(study)), "> ")),
    ),
    "a receipt from a PDF": Vector(
        SOUND, "It proves the consent of", kept=mailed(lambda study: str(proof_in(study)).replace(" ", "\n"))
    ),
    "two receipts in a mail": Vector(
        NOT_SOUND,
        "(part 2) does not hold",
        kept=mailed(lambda study: f"{proof_in(study)}\n{other_body(study)}"),
    ),
    "a receipt for another place": Vector(
        NOT_SOUND, _NO_PROOF, kept=mailed(lambda study: replace(proof_in(study), index=10))
    ),
    "a receipt that lost a hash": Vector(
        NOT_SOUND,
        _NO_PROOF,
        kept=mailed(lambda study: replace(proof_in(study), path=proof_in(study).path[1:])),
    ),
    "a receipt that lost a line": Vector(
        NOT_SOUND, _NO_PROOF, kept=mailed(lambda study: str(proof_in(study)).replace("index", ""))
    ),
    "a checkpoint of another key": Vector(
        NOT_SOUND,
        "not signed by this log's key",
        kept=mailed(lambda study: Checkpoint.sign(other_signer(study), 0, hashlib.sha256().digest()).note),
    ),
    "no checkpoint": Vector(UNUSABLE, "holds no checkpoint", kept=kept("bundle/log.csv")),
    "rebuilt since the packet": refused(
        _REWRITTEN, signed(lambda log: [log[0] | {"protocol": "X"}, *log[1:]])
    ),
    "rebuilt since a bundle": refused(
        _REWRITTEN, signed(stop_hidden), kept=lambda study: {"old.zip": study.files}
    ),
    "rebuilt since a checkpoint": refused(_REWRITTEN, signed(stop_hidden), kept=kept("bundle/checkpoint")),
    "rebuilt since a consent": refused(_REWRITTEN, signed(stop_hidden), kept=kept("receipt.html")),
    "rebuilt since an erasure": refused(_REWRITTEN, signed(stop_hidden), kept=kept("erased.html")),
    "cut short since the packet": refused("cut short", signed(lambda log: log[:2])),
    "older than the packet": Vector(
        SOUND, "A rewritten log cannot be ruled out", before_the_packet, predates_packet=True
    ),
    "cut short since a receipt": refused("cut short", signed(lambda log: log[:-2]), kept=kept("erased.html")),
    "cut short since a bundle": refused("cut short", signed(lambda log: log[:7]), kept=earlier),
    "older than a checkpoint": refused(
        "this bundle is the older", lambda study: study.first, kept=kept("bundle/checkpoint")
    ),
}


# How a bundle arrives


class Unseekable(io.BytesIO):
    """A zip that is written to this has each size after its data, as macOS writes it."""

    def seek(self, *_):
        raise OSError


def through_windows(study):
    return {
        f"bundle\\{name}".replace("/", "\\"): codecs.BOM_UTF8
        + content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        for name, content in study.files.items()
    }


def through_macos(study):
    litter = [
        "Prüfung/.DS_Store",
        "Prüfung/versions/.DS_Store",
        "__MACOSX/Prüfung/._key",
        "__MACOSX/._Prüfung",
    ]
    files = [(f"Prüfung/{name}", content) for name, content in study.files.items()]
    members = [("Prüfung/", b""), *files, *((name, b"\0") for name in litter)]
    return zipped(members, zipfile.ZIP_DEFLATED, Unseekable)


def as_zip64(study):
    limit, zipfile.ZIP64_LIMIT = zipfile.ZIP64_LIMIT, 0
    try:
        return zipped(study.files.items(), zip64=True)
    finally:
        zipfile.ZIP64_LIMIT = limit


def downloaded(study):
    return (study.root / "bundle.zip").read_bytes()


def bomb(study):
    return zipped([("checkpoint", b""), ("log.jsonl", b"\n" * 20 * 2**20)], zipfile.ZIP_DEFLATED)


def understated(study):
    sizes = [struct.pack("<I", size) for size in (len(study.files["log.jsonl"]), 100)]
    return downloaded(study).replace(*sizes)


def first_format(study):
    """Commit 28914ac wrote it, of four simulated people, two amendments and an outside export."""
    with tarfile.open(Path(__file__).with_name("first_format_bundle.tar.xz")) as archive:
        files = (member for member in archive if member.isfile())
        return {member.name.removeprefix("bundle/"): archive.extractfile(member).read() for member in files}


def first_formats_packet(study):
    """The study's packet, with that bundle's key and checkpoint for its own."""
    if not (path := study.root / "first-format-packet.html").exists():
        text, files = (study.root / "packet.html").read_text(encoding="utf-8"), first_format(study)
        text = text.replace(Checkpoint.find(text).note, files["checkpoint"].decode())
        path.write_text(text.replace(str(study.signer.key), files["key"].decode().strip()), encoding="utf-8")
    return path


_INTACT = "the consent record is intact"
_ARRIVAL = {
    "from the console": Vector(
        SOUND, "Every entry is as the signed checkpoint fixed it (15 in all)", downloaded
    ),
    "through Windows": Vector(SOUND, _INTACT, through_windows),
    "through macOS": Vector(SOUND, _INTACT, through_macos),
    "as Zip64": Vector(SOUND, _INTACT, as_zip64),
    "a damaged download": Vector(
        UNUSABLE, "is damaged", lambda study: zipped(study.files.items()).replace(b'"stop"', b'"stoq"')
    ),
    "a member of two names": Vector(
        UNUSABLE, "is damaged", lambda study: downloaded(study).replace(b"index.html", b"other.html", 1)
    ),
    "half a download": Vector(UNUSABLE, "is damaged", lambda study: downloaded(study)[:10_000]),
    "an understated size": Vector(UNUSABLE, "is damaged", understated),
    "a zip bomb": Vector(UNUSABLE, "far more than a bundle", bomb),
    "two files of one name": Vector(
        UNUSABLE, "two files of one name", lambda study: zipped([("log.jsonl", b""), *study.files.items()])
    ),
    "two names of one file": Vector(
        UNUSABLE, "two files of one name", lambda study: {"./log.jsonl": b""} | study.files
    ),
    "another zip": Vector(UNUSABLE, "is not a bundle", lambda study: {"a.txt": b"", "b.txt": b""}),
    "first format": Vector(SOUND, "older format", first_format, packet=first_formats_packet),
    "first format, edited": refused(
        "The form in versions/3-",
        edited("versions/3-*/consent.en.md", "never", "always", first_format),
        packet=first_formats_packet,
    ),
    "first format, with a file added": refused(
        "note.html was added", added("note.html", first_format), packet=first_formats_packet
    ),
}

VECTORS = _LOG | _JSON | _FILES | _KEPT | _ARRIVAL
