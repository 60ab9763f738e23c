"""Signed notes with Ed25519 keys, as c2sp.org/signed-note defines them."""

import hashlib
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_ED25519 = b"\x01"
_VERIFIER_KEY = re.compile(r"(?<![^\s+<>\"'`])([^\s+<>\"'`]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})")


@dataclass(frozen=True)
class VerifierKey:
    name: str
    public: bytes

    @classmethod
    def find(cls, text: str) -> Self | None:
        """The first well-formed key in any text."""
        for name, key_id, encoded in _VERIFIER_KEY.findall(text):
            key = cls(name, b64decode(encoded)[1:])
            if str(key) == f"{name}+{key_id}+{encoded}":
                return key
        return None

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(_ED25519 + self.public).decode()}"

    @property
    def id(self) -> bytes:
        return self._digest[:4]

    @property
    def fingerprint(self) -> str:
        """160 bits for people to compare. The key id is its first four bytes, and too short to trust."""
        return self._digest[:20].hex(" ", 2).upper()

    @property
    def _digest(self) -> bytes:
        return hashlib.sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()

    def open(self, note: str) -> str | None:
        """The note's text, if this key signed it. Signatures by other keys are ignored."""
        text, _, signatures = note.rpartition("\n\n")
        for encoded in re.findall(rf"^— {re.escape(self.name)} (\S+)$", signatures, re.MULTILINE):
            try:
                signature = b64decode(encoded, validate=True)
                if signature[:4] == self.id:
                    public = Ed25519PublicKey.from_public_bytes(self.public)
                    public.verify(signature[4:], f"{text}\n".encode())
                    return f"{text}\n"
            except (InvalidSignature, ValueError):
                return None
        return None


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = VerifierKey(name, self._private.public_key().public_bytes_raw())

    def sign(self, text: str) -> str:
        """``text``, which ends in a newline, as a signed note."""
        signature = b64encode(self.key.id + self._private.sign(text.encode())).decode()
        return f"{text}\n— {self.key.name} {signature}\n"
