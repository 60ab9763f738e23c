"""Checkpoints (c2sp.org/tlog-checkpoint), and the proofs in receipts (c2sp.org/tlog-proof)."""

import json
import re
from base64 import b64decode, b64encode
from binascii import unhexlify
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

from clickprint_consent import merkle, strict_json
from clickprint_consent.entries import commitment
from clickprint_consent.notes import Signer, VerifierKey

_PROOF_HEADER = "c2sp.org/tlog-proof@v1"
_HASH = r"[A-Za-z0-9+/]{43}="
# Any white space will do between the parts, because mail and print rewrap and indent them.
_CHECKPOINT = re.compile(
    rf"(?<![^\s>])([^\s<>]{{1,200}})\s+(\d{{1,18}})\s+({_HASH})\s+[—–-]+\s*\1\s+((?:[A-Za-z0-9+/]\s*){{91}}=)"
)
_PROOF = re.compile(rf"\s+extra\s([\sA-Za-z0-9+/=]+?)\sindex\s+(\d{{1,18}})((?:\s+{_HASH})*)")
_QUOTED = re.compile(r"(?<=\n)>[> ]*")
"""What a mail program puts before each line of a reply."""


@dataclass(frozen=True)
class Checkpoint:
    """A log's size and root, with the signature that makes its keeper answer for them."""

    origin: str
    size: int
    root: bytes
    note: str

    @classmethod
    def sign(cls, signer: Signer, size: int, root: bytes) -> Self:
        origin = signer.key.name
        return cls(origin, size, root, signer.sign(f"{origin}\n{size}\n{b64encode(root).decode()}\n"))

    @classmethod
    def find(cls, text: str) -> Self | None:
        """The first checkpoint in any text. Nothing is trusted until `is_signed_by` says so."""
        if found := _CHECKPOINT.search(text):
            origin, size, root, signature = found.groups()
            note = f"{origin}\n{size}\n{root}\n\n— {origin} {''.join(signature.split())}\n"
            return cls(origin, int(size), b64decode(root), note)
        return None

    def is_signed_by(self, key: VerifierKey) -> bool:
        return key.name == self.origin and key.open(self.note) is not None


@dataclass(frozen=True)
class Proof:
    """That the entry with this ``opening`` (its salt and body) has a place under a checkpoint."""

    index: int
    opening: Mapping[str, Any]
    path: Sequence[bytes]
    checkpoint: Checkpoint

    def __str__(self) -> str:
        extra = b64encode(json.dumps(self.opening, separators=(",", ":")).encode()).decode()
        path = "".join(f"{b64encode(node).decode()}\n" for node in self.path)
        return f"{_PROOF_HEADER}\nextra {extra}\nindex {self.index}\n{path}\n{self.checkpoint.note}"

    @classmethod
    def find(cls, text: str) -> Self | None:
        """The first proof in any text. A damaged one has an empty opening, so that it does not hold."""
        text = text.partition(_PROOF_HEADER)[2]
        if (checkpoint := Checkpoint.find(text)) is None:
            return None
        if found := _PROOF.match(text):
            with suppress(TypeError, ValueError):
                opening = strict_json.loads(b64decode("".join(found[1].split()), validate=True))
                return cls(int(found[2]), opening, [b64decode(node) for node in found[3].split()], checkpoint)
        return cls(0, {}, [], checkpoint)

    def holds(self) -> bool:
        try:
            leaf = commitment(unhexlify(self.opening["salt"]), {**self.opening["body"]})
        except (KeyError, TypeError, ValueError):
            return False
        return merkle.proves_inclusion(
            leaf, self.index, self.checkpoint.size, self.path, self.checkpoint.root
        )


def split_after_checkpoints(text: str) -> list[tuple[str, Checkpoint]]:
    """Each checkpoint in a text, with the part of the text that ends in it."""
    text = _QUOTED.sub("", text)
    ends = [found.end() for found in _CHECKPOINT.finditer(text)]
    parts = (text[start:end] for start, end in pairwise([0, *ends]))
    return [(part, checkpoint) for part in parts if (checkpoint := Checkpoint.find(part))]
