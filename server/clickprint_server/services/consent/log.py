"""Appending to a study's consent log, and reading it back."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import orjson
import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from clickprint_consent import merkle
from clickprint_consent.checkpoints import Checkpoint, Proof
from clickprint_consent.entries import SALT_BYTES, Entry, EntryKind, commitment
from clickprint_consent.notes import Signer
from clickprint_server.core import clock
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.integrity import json_object
from clickprint_server.storage.keys import Cipher, MissingKeyError, Purpose, current_keys
from clickprint_server.storage.tables.log import LogEntry, LogNode
from clickprint_server.storage.tables.participants import Participant

PARTICIPANT = "participant"
"""The actor of what participants do for themselves."""
SYSTEM = "system"
"""The actor of what the collector does by itself."""

_PAGE = 5000

_ADD_ENTRY, _ADD_NODE = sa.insert(LogEntry), sa.insert(LogNode)
_LAST = sa.select(sa.func.max(LogEntry.position)).filter_by(study_id=sa.bindparam("study"))
_NODE = sa.select(LogNode.hash).filter_by(
    study_id=sa.bindparam("study"), level=sa.bindparam("level"), position=sa.bindparam("position")
)


def append(study_id: str, kind: EntryKind, actor: str, *, at: int | None = None, **details: Any) -> int:
    """Add an entry in the transaction of the change that it records, and return its position.

    Details never hold browsing.
    """
    body = {"kind": kind.value, "at": at or clock.now(), "actor": actor, "participant": None}
    return extend(study_id, [body | details])


def append_about(participant: Participant, kind: EntryKind, actor: str, **details: Any) -> int:
    """As `append`, for an entry that is sealed under this person's identity key."""
    return append(participant.study_id, kind, actor, participant=participant.id, **details)


def extend(study_id: str, bodies: Sequence[dict[str, Any]]) -> int:
    """Add one body or more, and return the position of the first."""
    with writing():
        db.session.flush()
        first, stored, ciphers = size(study_id), nodes(study_id), cache(_ciphers)
        rows, added = [], dict[merkle.Node, bytes]()
        for position, body in enumerate(bodies, first):
            salt, participant = os.urandom(SALT_BYTES), body["participant"]
            leaf, opening = commitment(salt, body), {"salt": salt.hex(), "body": body}
            kept = (
                ciphers(participant)[0].seal(opening, _context(study_id, position))
                if participant
                else orjson.dumps(opening)
            )
            rows.append(
                {
                    "study_id": study_id,
                    "position": position,
                    "commitment": leaf,
                    "participant_id": participant,
                    "opening": kept,
                }
            )
            added.update(merkle.completed_nodes(position, leaf, lambda node: added.get(node) or stored(node)))
        connection = db.session.connection()
        connection.execute(_ADD_ENTRY, rows)
        connection.execute(
            _ADD_NODE,
            [
                {"study_id": study_id, "level": level, "position": index, "hash": digest}
                for (level, index), digest in added.items()
            ],
        )
    return first


def size(study_id: str) -> int:
    last = db.session.connection().scalar(_LAST, {"study": study_id})
    return 0 if last is None else int(last) + 1


def nodes(study_id: str) -> merkle.Lookup:
    def lookup(node: merkle.Node) -> bytes:
        place = {"study": study_id, "level": node[0], "position": node[1]}
        return bytes(db.session.connection().execute(_NODE, place).scalar_one())

    return lookup


def signer(study_id: str) -> Signer:
    """The study's own key. Its name stays the same when the collector moves."""
    keys = current_keys()
    return Signer(f"clickprint/{keys.derive('origin')[:6].hex()}/{study_id}", keys.derive(f"log/{study_id}"))


def checkpoint(study_id: str, count: int | None = None) -> Checkpoint:
    """Sign the log, or its first entries. Inside `writing` it would vouch for what may be rolled back."""
    count = size(study_id) if count is None else count
    return Checkpoint.sign(signer(study_id), count, merkle.root(count, nodes(study_id)))


def proof(study_id: str, position: int) -> Proof:
    signed = checkpoint(study_id)
    opening = _opening(db.session.get_one(LogEntry, (study_id, position)), _ciphers)
    return Proof(position, opening, merkle.inclusion_proof(position, signed.size, nodes(study_id)), signed)


def entries(study_id: str, *conditions: sa.ColumnElement[bool]) -> Iterator[Entry]:
    """The log in order, read in short pages. ``conditions`` on `LogEntry` narrow it."""
    query = sa.select(LogEntry.__table__).where(LogEntry.study_id == study_id, *conditions)
    query = query.order_by(LogEntry.position).limit(_PAGE)
    ciphers, after = cache(_ciphers), -1
    while page := db.session.execute(query.where(LogEntry.position > after)).all():
        for row in page:
            opening = _opening(row, ciphers)
            yield Entry(row.position, row.commitment, opening.get("salt"), opening.get("body"))
        after = page[-1].position


def remove_bodies(study_id: str, participant_ids: list[str], actor: str, at: int) -> None:
    """Remove all that the log says about these people. The removal has its own entry, and the tree stays."""
    theirs = (LogEntry.study_id == study_id, LogEntry.participant_id.in_(participant_ids))
    positions = sorted(db.session.scalars(sa.select(LogEntry.position).where(*theirs)))
    db.session.execute(sa.update(LogEntry).where(*theirs).values(opening=None, participant_id=None))
    append(study_id, EntryKind.BODIES_REMOVED, actor, at=at, participants=participant_ids, entries=positions)


def unreadable_entries(study_id: str, participant_id: str) -> list[int]:
    """The positions of the entries about a person that cannot be opened."""
    theirs = entries(study_id, LogEntry.participant_id == participant_id)
    return [entry.position for entry in theirs if entry.body is None]


def _opening(row: Any, ciphers_of: Callable[[str], list[Cipher]]) -> dict[str, Any]:
    """An entry's ``salt`` and ``body``, unless they have been removed or are damaged."""
    if row.opening is None:
        return {}
    if row.participant_id is None:
        return json_object(row.opening) or {}
    for cipher in ciphers_of(row.participant_id):
        with suppress(InvalidTag):
            return dict(cipher.open(row.opening, _context(row.study_id, row.position)))
    return {}


def _ciphers(participant_id: str) -> list[Cipher]:
    """The identity key, and a stand-in for it, so that somebody whose key is damaged can still withdraw."""
    keys = current_keys()
    stand_in = Cipher(keys.derive(f"entries/{participant_id}"))
    try:
        return [keys.cipher(participant_id, Purpose.IDENTITY), stand_in]
    except MissingKeyError:
        return [stand_in]


def _context(study_id: str, position: int) -> str:
    return f"log/{study_id}/{position}"
