"""Checking a log against the checkpoints and receipts that were kept outside the study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from clickprint_consent import merkle
from clickprint_consent.checkpoints import Checkpoint, Proof, split_after_checkpoints
from clickprint_consent.errors import ConsentError
from clickprint_consent.notes import VerifierKey
from clickprint_consent.record.phrases import listed_entries


class Log(NamedTuple):
    """What a witness is checked against: a bundle's log, or the collector's own."""

    key: VerifierKey
    size: int
    tree: merkle.Lookup
    restores: Sequence[int]
    """The entries that declare a restore."""
    is_bundle: bool


@dataclass(frozen=True)
class Witness:
    """A checkpoint that was kept outside the study, by itself or in a receipt."""

    name: str
    checkpoint: Checkpoint
    proof: Proof | None

    @classmethod
    def all_in(cls, name: str, text: str) -> list[Self]:
        """Each one in a text, which can be a mail with several receipts."""
        parts = split_after_checkpoints(text)
        if not parts:
            raise ConsentError(
                f"{name} holds no checkpoint; give an earlier bundle, the packet or a saved receipt."
            )
        return [
            cls(f"{name} (part {number})" if parts[1:] else name, checkpoint, Proof.find(part))
            for number, (part, checkpoint) in enumerate(parts, 1)
        ]

    def fault(self, log: Log) -> str | None:
        """Why the log does not hold what this vouches for."""
        name, kept = self.name, self.checkpoint
        if not kept.is_signed_by(log.key):
            return f"{name} is not signed by this log's key: it is another log's, or one was forged."
        if self.proof and not self.proof.holds():
            return f"The proof in {name} does not hold: it was edited, or copied wrongly."
        restored = f" It declares a restore in {listed_entries(log.restores)}; ask what was lost."
        excuse = restored if log.restores else ""
        if kept.size > log.size:
            older = ", or this bundle is the older of the two" if log.is_bundle else ""
            return (
                f"{name} vouches for {kept.size:,} entries and this log has {log.size:,}: "
                f"the log was cut short{older}.{excuse}"
            )
        if merkle.root(kept.size, log.tree) != kept.root:
            return f"The log was rewritten: it differs from what {name} vouches for.{excuse}"
        return None

    @property
    def confirmation(self) -> str:
        """What follows if there is no `fault`."""
        unchanged = f"Nothing before entry {self.checkpoint.size} has changed since {self.name}."
        if self.proof is None:
            return unchanged
        kind, participant = map(self.proof.opening["body"].get, ("kind", "participant"))
        return f"{unchanged} It proves the {kind} of {participant}, in entry {self.proof.index}."
