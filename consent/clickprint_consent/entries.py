"""An entry of the consent log: a body kept outside the tree, and its salted commitment inside."""

import hmac
import re
from binascii import unhexlify
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import orjson
import rfc8785

SALT_BYTES = 32

# Sorted, compact JSON is RFC 8785 if it is ASCII and has no float or huge integer.
_MAYBE_NOT_CANONICAL = re.compile(rb"[:,\[]-?(?:\d+[.e]|\d{16})")


class EntryKind(StrEnum):
    STUDY_CREATED = "study_created"
    PACKET = "packet"
    EXTENSION_BUILT = "extension_built"
    VERSION_APPROVED = "version_approved"
    VERSION_ACTIVATED = "version_activated"
    APPROVAL_RENEWED = "approval_renewed"
    STUDY_SUSPENDED = "study_suspended"
    STUDY_RESUMED = "study_resumed"
    STUDY_CLOSED = "study_closed"
    SETTINGS_CHANGED = "settings_changed"
    CONSENT = "consent"
    ALLOCATION = "allocation"
    RECONSENT_DECLINED = "reconsent_declined"
    AMENDMENT_SEEN = "amendment_seen"
    CHOICE_RETRACTED = "choice_retracted"
    DEVICE_PAIRED = "device_paired"
    DEVICE_REVOKED = "device_revoked"
    PAUSE = "pause"
    RESUME = "resume"
    DELETION = "deletion"
    STOP = "stop"
    ERASURE = "erasure"
    ERASURE_CHECKED = "erasure_checked"
    ERASURE_NOTICE = "erasure_notice"
    EXPIRY = "expiry"
    BODIES_REMOVED = "bodies_removed"
    EXPORT = "export"
    DATA_ACCESS = "data_access"
    IDENTITY_LOOKUP = "identity_lookup"
    PAYMENT = "payment"
    ROLE_CHANGE = "role_change"
    RECONCILIATION = "reconciliation"
    RESTORE = "restore"


class Fault(StrEnum):
    """What a reconciliation can find, in the words of its entry."""

    UNERASED = "stores that still hold something after the erasure"
    UNDELETED = "visits that the person had deleted"
    OUT_OF_TIME = "events from a time without consent"
    BEYOND_POLICY = "events with more detail than was agreed to"
    UNREADABLE = "stored events that cannot be opened, and so cannot be checked"


class Entry(NamedTuple):
    """``salt`` (in hex) and ``body`` are None once they have been removed."""

    position: int
    commitment: bytes
    salt: str | None
    body: dict[str, Any] | None


def commitment(salt: bytes, body: Mapping[str, Any]) -> bytes:
    """The leaf's data. Without the salt, nobody can test a guess at a body that was removed."""
    return hmac.digest(salt, rfc8785.dumps(dict(body)), "sha256")


def opens(entry: Entry) -> bool:
    """Whether an entry's salt and body are those that its commitment was made from."""
    if entry.salt is None or entry.body is None:
        return False
    try:
        salt = unhexlify(entry.salt)
        # orjson is far faster than the library that writes RFC 8785.
        quick = orjson.dumps(entry.body, option=orjson.OPT_SORT_KEYS)
        if quick.isascii() and not _MAYBE_NOT_CANONICAL.search(quick):
            return hmac.digest(salt, quick, "sha256") == entry.commitment
        return commitment(salt, entry.body) == entry.commitment
    except (TypeError, ValueError):
        return False
