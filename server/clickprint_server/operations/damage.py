"""Finding what is damaged. Each finding is a sentence that names the thing, the harm and the remedy.

None of these stops the collector: it carries on without the damaged part.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag

from clickprint_consent.states import Status
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.operations.backups import archive
from clickprint_server.services.browsing.deleted import deletions_of
from clickprint_server.services.browsing.store import damaged_batches
from clickprint_server.services.browsing.withholding import explain_unapplied, vanished_events
from clickprint_server.services.consent import log
from clickprint_server.services.participants import identities
from clickprint_server.services.recognisability import outcome_of
from clickprint_server.storage import backup_register, changes, integrity, journal, mirroring
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import RESTORE_KEYS, MissingKeyError, Purpose, current_keys
from clickprint_server.storage.ownership import current_ownership
from clickprint_server.storage.tables.jobs import EXPORT, Job, State
from clickprint_server.storage.tables.participants import Participant

_MOST_NAMED = 50
_RESTORE = "`clickprint restore ARCHIVE` brings back what an archive holds"


def find(*, deep: bool = False) -> Iterator[str]:
    """With ``deep``, every stored value, archive and copy of a key is read too."""
    deeper = [in_mirror, in_archives, in_database, in_jobs] if deep else []
    for search in [in_keys, in_journal, in_register, *deeper]:
        found = search()
        yield from islice(found, _MOST_NAMED)
        if more := sum(1 for _ in found):
            yield f"There are {more:,} more like the last."


def in_keys() -> Iterator[str]:
    keys = current_keys()
    columns = Participant.id, Participant.own_status, Participant.browsing_expired_at
    people = db.session.execute(sa.select(*columns).order_by(Participant.id)).all()
    erased = {person for person, status, expired in people if status == Status.ERASED or expired}
    for purpose in Purpose:
        wanted = {row.id for row in people} - (erased if purpose == Purpose.BROWSING else set())
        unusable = {person for person in wanted if not keys.is_usable(person, purpose)}
        for person in sorted(unusable - keys.destroyed(purpose)):
            yield (
                f"The key {(path := keys.path(person, purpose))} is {_fault(path)}, so {person} stays out "
                f"of exports and analyses, and can still erase; {RESTORE_KEYS}."
            )
    listed = keys.folder / mirroring.DESTROYED
    if not integrity.is_intact(listed) or erased - keys.destroyed(Purpose.BROWSING):
        yield f"The list of destroyed keys {listed} is {_fault(listed)}; {RESTORE_KEYS}."


def in_journal() -> Iterator[str]:
    if journal.pending():
        # Looked at again under the lock, when no record is between the journal and its commit.
        with writing():
            unapplied = journal.pending()
        yield from map(explain_unapplied, unapplied)


def in_register() -> Iterator[str]:
    remedy = f"{RESTORE_KEYS}, or take a new backup"
    for path in backup_register.damaged_files():
        yield f"{path} is {_fault(path)}, which can keep earlier archives from being restored; {remedy}."


def in_mirror() -> Iterator[str]:
    keys = current_keys()
    if not (keys.backup and any(keys.backup.glob("*.key"))) or current_ownership().rival_at(keys.backup):
        return
    for name in mirroring.lacking(keys.backup, keys.folder):
        # A key that is in use has been named already.
        if not name.endswith(".key"):
            yield f"{keys.folder / name} lacks something that the keys' backup has; {RESTORE_KEYS}."
    for name in mirroring.lacking(keys.folder, keys.backup):
        yield f"{keys.backup / name} is {_fault(keys.backup / name)} or behind; `clickprint backup` mends it."
    for name in sorted(mirroring.names_in(keys.folder)):
        ours, theirs = keys.folder / name, keys.backup / name
        both = name.endswith(".key") and integrity.is_intact(ours) and integrity.is_intact(theirs)
        if both and ours.read_bytes() != theirs.read_bytes():
            yield (
                f"{ours} differs from {theirs}. If its data cannot be read, move it away and {RESTORE_KEYS}; "
                "if it can, remove the copy."
            )


def in_archives() -> Iterator[str]:
    newest = backup_register.newest()
    # One file can have been written again and again.
    for backup in {backup.path: backup for backup in backup_register.finished()}.values():
        path = Path(backup.path)
        try:
            if path.exists():
                manifest = archive.read_manifest(path)
                deque(archive.read_parts(path, manifest, backup_register.cipher_of(manifest.id)), 0)
                if backup == newest:
                    deque(changes.after(manifest.changes), 0)
            elif backup == newest:
                yield f"The newest archive, {path}, is missing; unless you moved it, run `clickprint backup`."
        except (RefusedError, OSError) as fault:
            yield f"The archive {path} cannot be restored; take a new one, and remove it. {fault}"


def in_database() -> Iterator[str]:
    if db.engine.name == "sqlite":
        verdict = db.session.connection().exec_driver_sql("PRAGMA integrity_check(1)").scalar()
        if verdict != "ok":
            yield f"The database {current_deployment().database_name} is damaged; {_RESTORE}."
            return
    for owner, count in vanished_events().items():
        yield f"Batches of {owner}, with at least {count:,} events, are gone from the database; {_RESTORE}."
    for person in db.session.scalars(sa.select(Participant).order_by(Participant.id)).all():
        yield from _in_rows_of(person)


def in_jobs() -> Iterator[str]:
    for job in db.session.scalars(sa.select(Job).filter_by(state=State.DONE)).all():
        for result in (job.summary, job.archive if job.kind == EXPORT else job.report):
            if result.checked_size() is None:
                yield f"The result {result.path}, or its key, is {_fault(result.path)}; run the job again."


def _in_rows_of(person: Participant) -> Iterator[str]:
    keys = current_keys()
    if keys.is_usable(person.id, Purpose.BROWSING):
        for batch in damaged_batches(person.id):
            yield (
                f"Batch {batch.id} of {person.id} is damaged, so its {batch.size:,} events are left out of "
                f"pages, exports and analyses; {_RESTORE}."
            )
    if keys.is_usable(person.id, Purpose.IDENTITY):
        for position in log.unreadable_entries(person.study_id, person.id):
            yield f"Entry {position} of the consent log, about {person.id}, is damaged; {_RESTORE}."
    sealed: dict[str, Callable[[], object]] = {
        "A deletion": partial(deletions_of, person.id),
        "The panel id": partial(identities.own, person),
        "A signature": lambda: list(map(identities.signature_of, person.grants)),
        "The result of the latest analysis": partial(outcome_of, person),
    }
    for name, read in sealed.items():
        try:
            read()
        except MissingKeyError:
            continue
        except InvalidTag:
            yield f"{name} of {person.id} is damaged; {_RESTORE}."


def _fault(path: Path) -> str:
    return "damaged" if path.exists() else "missing"
