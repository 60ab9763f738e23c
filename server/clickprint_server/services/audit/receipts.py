"""Whether a study's log holds a receipt or a checkpoint, by the same checks as ``audit verify``."""

from collections.abc import Iterable
from dataclasses import dataclass

from clickprint_consent.entries import EntryKind, opens
from clickprint_consent.errors import ConsentError
from clickprint_consent.record.witnesses import Log, Witness
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.storage.tables.log import LogEntry
from clickprint_server.storage.tables.studies import Study

MAX_WITNESSES = 100


@dataclass(frozen=True)
class Finding:
    name: str
    holds: bool | None
    """None for a text with nothing to check."""
    words: str
    participant: str | None = None
    """Whom a receipt is about, if the log still names them."""


def check(study: Study, given: Iterable[tuple[str, str]]) -> list[Finding]:
    """``given`` has a name and a text for each file. The findings that do not hold come first."""
    witnesses, findings = [], []
    for name, text in dict.fromkeys(given):
        try:
            witnesses += Witness.all_in(name, text)
        except ConsentError:
            findings.append(Finding(name, None, _remedy(text)))
    if len(witnesses) > MAX_WITNESSES:
        raise RefusedError(f"That is over {MAX_WITNESSES} receipts; give fewer at a time.")
    restores, emptied = [], set()
    for position, _, _, body in log.entries(study.id, LogEntry.participant_id.is_(None)):
        if body and body["kind"] == EntryKind.RESTORE:
            restores.append(position)
        elif body and body["kind"] == EntryKind.BODIES_REMOVED:
            emptied.update(body["entries"])
    own = Log(log.signer(study.id).key, log.size(study.id), log.nodes(study.id), restores, is_bundle=False)
    findings += (_finding(study, witness, own, emptied) for witness in witnesses)
    return sorted(findings, key=lambda finding: [False, None, True].index(finding.holds))


def _finding(study: Study, witness: Witness, own: Log, emptied: set[int]) -> Finding:
    name, proof = witness.name, witness.proof
    if fault := witness.fault(own):
        return Finding(name, False, fault)
    if proof is None:
        return Finding(name, True, witness.confirmation)
    # The tree is stored apart from the entries, and the audit pages show the entry.
    entry = next(log.entries(study.id, LogEntry.position == proof.index), None)
    if entry and entry.body is None and entry.position in emptied:
        return Finding(name, True, f"{witness.confirmation} It was emptied when its retention ended.")
    if entry is None or entry.body != proof.opening["body"] or not opens(entry):
        return Finding(
            name, False, f"Entry {proof.index} is not what {name} proves: it was edited or damaged."
        )
    return Finding(name, True, witness.confirmation, proof.opening["body"].get("participant"))


def _remedy(text: str) -> str:
    if text.startswith("%PDF-"):
        return "It is a PDF. Open it, copy the text under “Proof”, and paste that here."
    return (
        "It holds no checkpoint. Give a saved receipt or checkpoint, the packet, or a receipt's whole proof."
    )
