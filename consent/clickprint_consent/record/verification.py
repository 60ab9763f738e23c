"""Checking a bundle with no server and no database, and saying in plain words what is wrong with it."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from jinja2 import TemplateError

from clickprint_consent import merkle, terms
from clickprint_consent.amendments import Amendment, widenings
from clickprint_consent.checkpoints import Checkpoint
from clickprint_consent.entries import Entry, EntryKind, opens
from clickprint_consent.errors import ConsentError
from clickprint_consent.notes import VerifierKey
from clickprint_consent.record import bundle as files
from clickprint_consent.record.bundle import Bundle, Version, read_text
from clickprint_consent.record.contents import wrong_files
from clickprint_consent.record.history import History
from clickprint_consent.record.phrases import MOST_LISTED, day, listed_entries
from clickprint_consent.record.witnesses import Log, Witness

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, TemplateError)


@dataclass
class Verdict:
    problems: list[str] = field(default_factory=list)
    confirmed: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    @property
    def sound(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        if self.sound:
            lines = ["SOUND: the consent record is intact.", *(f"  - {line}" for line in self.confirmed)]
            return "\n".join(
                lines + ["Keep in mind:"] * bool(self.cautions) + [f"  - {line}" for line in self.cautions]
            )
        more = [f"… and {len(self.problems) - 30:,} more."] if self.problems[30:] else []
        return "\n".join(["NOT SOUND:", *(f"  - {line}" for line in self.problems[:30] + more)])


def verify(folder: Path, *, pinned: str | None = None, earlier: Iterable[tuple[str, str]] = ()) -> Verdict:
    """``pinned`` holds a key or a fingerprint. ``earlier`` has a name and a text for each kept checkpoint."""
    if not (folder / files.LOG).is_file() and not (folder / files.CHECKPOINT).is_file():
        raise ConsentError(f"{folder} is not a bundle; give the folder, or the zip, that holds {files.LOG}.")
    verdict, witnesses = Verdict(), [witness for given in earlier for witness in Witness.all_in(*given)]
    if missing := [
        name for name in (files.LOG, files.CHECKPOINT, files.KEY) if not (folder / name).is_file()
    ]:
        return Verdict([f"The file {name} is missing." for name in missing])
    key = VerifierKey.find(read_text(folder / files.KEY))
    checkpoint = Checkpoint.find(note := read_text(folder / files.CHECKPOINT))
    if (
        key is None
        or checkpoint is None
        or checkpoint.note.split() != note.split()
        or not checkpoint.is_signed_by(key)
    ):
        return Verdict(["The checkpoint is not signed by the bundle's key: one of the two was edited."])
    _check_key(key, pinned, bool(witnesses), verdict)
    entries = list(_read_log(folder / files.LOG, verdict))
    tree = merkle.tree_of(entry.commitment for entry in entries)
    verdict.problems += _disorder(entries, checkpoint, tree) or _bad_bodies(entries)
    restores = [entry.position for entry in entries if (entry.body or {}).get("kind") == EntryKind.RESTORE]
    _check_witnesses(witnesses, Log(key, len(entries), tree, restores, is_bundle=True), verdict)
    versions = _read_versions(folder / files.VERSIONS, entries, verdict)
    if verdict.sound:
        verdict.confirmed[:0] = [
            f"Every entry is as the signed checkpoint fixed it ({len(entries):,} in all).",
            f"Every form's text and capture policy are as the log names them ({len(versions)} in all).",
        ]
        _check_content(folder, key, checkpoint, entries, versions, verdict)
    return verdict


def _check_key(key: VerifierKey, pinned: str | None, witnessed: bool, verdict: Verdict) -> None:
    if pinned is None:
        if not witnessed:
            verdict.cautions.append(
                f"The key came with the bundle. Compare its fingerprint with the packet's: {key.fingerprint}"
            )
        return
    expected = VerifierKey.find(pinned)
    fingerprint = expected.fingerprint if expected else re.sub(r"[\s:-]", "", pinned).upper()
    if not re.fullmatch("[0-9A-F]{40}", fingerprint := fingerprint.replace(" ", "")):
        raise ConsentError(
            "--key takes the packet, a file with the key, the key, or its 40-digit fingerprint."
        )
    if fingerprint == key.fingerprint.replace(" ", ""):
        verdict.confirmed.append("It is signed with the key that you gave.")
    else:
        verdict.problems.append(
            f"The log is signed with another key than the one you gave: {key.fingerprint}."
        )


def _read_log(path: Path, verdict: Verdict) -> Iterator[Entry]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    yield files.read_entry(line.removeprefix(codecs.BOM_UTF8))
                except _UNREADABLE:
                    verdict.problems.append(f"Line {number} of {files.LOG} is not an entry: it was edited.")


def _disorder(entries: Sequence[Entry], checkpoint: Checkpoint, tree: merkle.Lookup) -> list[str]:
    """How the list of entries differs from the one that was signed."""
    positions, size = [entry.position for entry in entries], checkpoint.size
    if positions != list(range(len(positions))):
        counts = Counter(positions)
        if extra := [position for position, count in counts.items() if count > 1 or not 0 <= position < size]:
            return [f"Something was inserted: the log has one entry too many at {listed_entries(extra)}."]
        if absent := [
            position for position in range(min(size, len(counts) + MOST_LISTED)) if position not in counts
        ]:
            return [f"Something was removed: the log lacks {listed_entries(absent)}."]
        moved = [position for place, position in enumerate(positions) if position != place]
        return [f"The log was reordered: out of place are {listed_entries(moved)}."]
    if len(entries) < size:
        return [
            f"The log was cut short, or entries were removed: it has {len(entries):,} of {size:,} entries."
        ]
    if len(entries) > size:
        return [f"Something was inserted: the log has {len(entries):,} entries, but {size:,} were signed."]
    if merkle.root(size, tree) != checkpoint.root:
        return ["The entries are not the ones that were signed: some were replaced or reordered."]
    return []


def _bad_bodies(entries: Sequence[Entry]) -> list[str]:
    present = [entry for entry in entries if entry.body is not None]
    if edited := [entry.position for entry in present if not opens(entry)]:
        return [f"Something was edited: the content of {listed_entries(edited)} is not what was signed."]
    declared: set[int] = set()
    gone: dict[str, int] = {}
    for position, _, _, body in present:
        if body and body.get("kind") == EntryKind.BODIES_REMOVED:
            try:
                declared.update(earlier for earlier in body["entries"] if earlier < position)
                gone.update(dict.fromkeys(body["participants"], position))
            except _UNREADABLE:
                return [f"Entry {position} declares a removal without saying of what."]
    problems = []
    if silent := [
        entry.position for entry in entries if entry.body is None and entry.position not in declared
    ]:
        problems.append(
            f"The body of {listed_entries(silent)} was removed, and no entry declares that removal."
        )
    # Retention takes all of a person's entries. Taking only some could hide a withdrawal.
    if partly := {
        gone[name] for entry in present if (name := str((entry.body or {}).get("participant"))) in gone
    }:
        problems.append(
            f"The removal in {listed_entries(partly)} took only some of a person's entries, "
            "which could hide any."
        )
    return problems


def _check_witnesses(witnesses: Sequence[Witness], log: Log, verdict: Verdict) -> None:
    for witness in witnesses:
        if fault := witness.fault(log):
            verdict.problems.append(fault)
        else:
            verdict.confirmed.append(witness.confirmation)
    covered = max((witness.checkpoint.size for witness in witnesses), default=0)
    if not witnesses:
        verdict.cautions.append(
            "A rewritten log cannot be ruled out, because whoever holds the key could have rebuilt it. "
            "To rule that out, give --earlier a checkpoint or a receipt that was kept outside the study."
        )
    elif covered < log.size:
        verdict.cautions.append(
            f"Entries from {covered} on are newer than what you kept. Keep this bundle for next time."
        )


def _read_versions(folder: Path, entries: Sequence[Entry], verdict: Verdict) -> dict[str, Version]:
    named = {str(entry.body["version"]) for entry in entries if entry.body and "version" in entry.body}
    versions, found = {}, set()
    for path in sorted(filter(Path.is_dir, folder.glob("*"))):
        found.add(prefix := path.name.rpartition("-")[2])
        place = f"{files.VERSIONS}/{path.name}"
        try:
            agreed, policy = files.read_version(path)
            digest, policy_fits = terms.digest(agreed), policy.digest == agreed["policy"]
        except _UNREADABLE:
            verdict.problems.append(f"A file of the form in {place} is missing, or was edited.")
            continue
        if digest[:12] != prefix or digest not in named:
            verdict.problems.append(f"The form in {place} was edited: it is not the text that the log names.")
        elif not policy_fits:
            verdict.problems.append(f"The capture policy in {place} was edited.")
        versions[digest] = agreed, policy
    absent = sorted(digest for digest in named - versions.keys() if digest[:12] not in found)
    verdict.problems += (f"The form {digest[:12]}, which the log names, is missing." for digest in absent)
    return versions


def _check_content(
    folder: Path,
    key: VerifierKey,
    checkpoint: Checkpoint,
    entries: Sequence[Entry],
    versions: dict[str, Version],
    verdict: Verdict,
) -> None:
    """What an intact log says: whether it keeps the rules, and whether the views tell the same story."""
    try:
        about = files.read_json(folder / files.ABOUT)
        bundle = Bundle(key=key, checkpoint=checkpoint, entries=entries, versions=versions, **about)
        if problem := _unsigned(folder, bundle):
            verdict.problems.append(problem)
            return
        history = bundle.history()
        verdict.problems += [*history.findings, *_unconsented_widenings(history, versions)]
        verdict.problems += wrong_files(folder, bundle, history)
        verdict.cautions += _remarks(history)
    except _UNREADABLE:
        verdict.problems.append(f"{files.ABOUT} was edited, or an entry holds a value that makes no sense.")
        return
    verdict.confirmed.append(
        "Each consent was to a version that was approved and open that day, and no export went against one."
    )
    if bundle.format == files.FORMAT:
        verdict.confirmed.append("The HTML and CSV views say what the log says, and there is no other file.")
    else:
        verdict.cautions.append(
            "This bundle is of an older format, so its HTML and CSV views and the date in "
            f"{files.ABOUT} could not be checked. Ask for a new bundle, and give this one as --earlier."
        )


def _unsigned(folder: Path, bundle: Bundle) -> str | None:
    """What is wrong with the signature over the bundle's format and date."""
    path = folder / files.SIGNATURE
    # No policy of the first format names its kinds, so a later bundle cannot pass for one.
    if bundle.format == 1 and not any("kinds" in policy.to_dict() for _, policy in bundle.versions.values()):
        return None
    if not path.is_file() or bundle.key.open(read_text(path)) != bundle.statement:
        return f"{files.ABOUT} was edited, or {files.SIGNATURE} is missing or another bundle's."
    if bundle.format > files.FORMAT:
        raise ConsentError("A later release wrote this bundle; upgrade Clickprint to check it.")
    return None


def _unconsented_widenings(history: History, versions: dict[str, Version]) -> Iterator[str]:
    activated = sorted(
        (form for form in history.forms if form.activated_at), key=lambda form: form.number or 0
    )
    for old, new in pairwise(activated):
        wider = widenings(*versions[old.digest], *versions[new.digest])
        if wider and new.approval["amendment"] != Amendment.RECONSENT:
            yield f"Version {new.number} was activated without re-consent, although {wider[0]}."


def _remarks(history: History) -> Iterator[str]:
    removals = history.of_kind(EntryKind.BODIES_REMOVED)
    if removals:
        count, first = sum(len(body["entries"]) for body in removals), day(removals[0]["at"])
        yield f"{count:,} entries were emptied when their retention ended, from {first} on."
    outside = [body for body in history.exports.values() if body["recipient"]]
    if unnamed := [body["entry"] for body in outside if "groups" not in body]:
        yield (
            f"The recipient's group is not named in {listed_entries(unnamed)}, so it could only be checked "
            "that each person had allowed some outside recipient."
        )
    for start, end in history.lapses:
        yield f"The approval had lapsed from {day(start)} {f'to {day(end)}' if end else 'on'}."
    for body in history.of_kind(EntryKind.RESTORE):
        yield f"The database was restored from a backup on {day(body['at'])} (entry {body['entry']})."
    for body in history.of_kind(EntryKind.RECONCILIATION):
        if body["faults"]:
            yield f"On {day(body['at'])} the collector found data outside consent (entry {body['entry']})."
