"""Log entries in plain words."""

import time
from collections import defaultdict
from collections.abc import Iterable

from clickprint_consent.entries import EntryKind
from clickprint_consent.record.history import Body

MOST_LISTED = 10

_PHRASES = {
    EntryKind.STUDY_CREATED: "The study was created.",
    EntryKind.PACKET: "A packet for the board was written from {form}.",
    EntryKind.EXTENSION_BUILT: "The extension was built for {origin}, as version {build}.",
    EntryKind.VERSION_APPROVED: "Recorded the {decision} of {form}: {protocol}, from {on} {expiry}.",
    EntryKind.VERSION_ACTIVATED: "Activated {form}.",
    EntryKind.APPROVAL_RENEWED: "The approval was renewed on {on}, {expiry}.",
    EntryKind.STUDY_SUSPENDED: "The study was suspended. {reason}",
    EntryKind.STUDY_RESUMED: "The study was resumed.",
    EntryKind.STUDY_CLOSED: "The study was closed.",
    EntryKind.SETTINGS_CHANGED: "{edited} {new_limits}",
    EntryKind.CONSENT: "Agreed to {form} ({language}){signature}. {ticked}",
    EntryKind.ALLOCATION: "Was allocated at random to the arm {arm}.",
    EntryKind.RECONSENT_DECLINED: "Declined {form}, and stays on the earlier terms.",
    EntryKind.AMENDMENT_SEEN: "Read the changes in {form}.",
    EntryKind.CHOICE_RETRACTED: "Took back the choice “{choice}”.",
    EntryKind.DEVICE_PAIRED: "Connected a browser.",
    EntryKind.DEVICE_REVOKED: "Disconnected a browser.",
    EntryKind.PAUSE: "Paused recording.",
    EntryKind.RESUME: "Resumed recording.",
    EntryKind.DELETION: "Deleted some browsing.",
    EntryKind.STOP: "Stopped, and left their data with the study.",
    EntryKind.ERASURE: "Withdrew, and their browsing was erased.",
    EntryKind.ERASURE_CHECKED: "Every store was checked after the erasure, and found empty.",
    EntryKind.ERASURE_NOTICE: "The erasure notice for export {export} is {state}.",
    EntryKind.EXPIRY: "Retention ended: the {what} data of {people} was erased.",
    EntryKind.BODIES_REMOVED: "Retention ended: the consent records of {people} were removed from the log.",
    EntryKind.EXPORT: "Export {export} ({profile}{loss}) of {people} went to {receiver}{as_group}. {purpose}",
    EntryKind.DATA_ACCESS: "Data was accessed: {what}.",
    EntryKind.IDENTITY_LOOKUP: "The identity of {people} was looked up: {reason}",
    EntryKind.PAYMENT: "A payment was recorded.",
    EntryKind.ROLE_CHANGE: "{account} {change} the role {role}.",
    EntryKind.RECONCILIATION: "{counted} stored events were checked against consent: {faults} faults.",
    EntryKind.RESTORE: "The database was restored from a backup.",
}


def moment(at: int | None) -> str:
    return "" if at is None else time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at // 1000))


def day(at: int | None) -> str:
    return moment(at)[:10]


def describe(body: Body) -> str:
    phrase = _PHRASES.get(body["kind"], "{kind}")
    return phrase.format_map(defaultdict(str, body, **_words(body))).strip() if "{" in phrase else phrase


def _edits(body: Body) -> dict[str, str]:
    changed = ", ".join([*body["settings"], *(name for name in body["files"] if name != "study.toml")])
    limits = (
        f"exports.{name} went from {old:g} to {new:g}." for name, (old, new) in sorted(body["limits"].items())
    )
    return {
        "edited": f"Saved a change of {changed or 'study.toml'}."
        if body["files"]
        else "The study file was edited by hand.",
        "new_limits": " ".join(limits),
    }


def _words(body: Body) -> dict[str, str]:
    if body["kind"] == EntryKind.SETTINGS_CHANGED:
        return _edits(body)
    count = len(body.get("participants", ()))
    return {
        "decision": "exemption" if body.get("exempt") else "approval",
        "expiry": f"until {body['expires']}" if body.get("expires") else "with no expiry",
        "signature": ", with a typed signature" if body.get("signed") else "",
        "ticked": " ".join(
            f"{name}: {'yes' if yes else 'no'}." for name, yes in sorted(body.get("choices", {}).items())
        ),
        "people": "1 person" if count == 1 else f"{count:,} people",
        "counted": f"{body.get('events', 0):,}",
        "receiver": body.get("recipient") or "the study team",
        "as_group": f", in the group {' and '.join(body['groups'])}" if body.get("groups") else "",
        "loss": f", ε = {body['epsilon']:g}" if "epsilon" in body else "",
        "change": "was given" if body.get("granted") else "lost",
    }


def listed_entries(positions: Iterable[int]) -> str:
    ordered = sorted(positions)
    listed = ", ".join(map(str, ordered[:MOST_LISTED])) + (" and more" if ordered[MOST_LISTED:] else "")
    return f"entries {listed}" if ordered[1:] else f"entry {listed}"
