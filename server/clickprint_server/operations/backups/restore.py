"""Restoring the keys from their backup, and the database from an archive."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from clickprint_server.core import clock, files
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import SETTINGS_FILE, Deployment, current_deployment
from clickprint_server.operations.backups import archive, copying
from clickprint_server.operations.backups.create import write_backup
from clickprint_server.operations.backups.folder import restore_folder, stored_settings
from clickprint_server.operations.creation import create_folder
from clickprint_server.operations.opening import connected
from clickprint_server.services.browsing.withholding import people_in
from clickprint_server.services.recovery.changes import catch_up, declare_restore
from clickprint_server.services.recovery.startup import bring_up_to_date, owner_of, require_same_keys
from clickprint_server.storage import backup_register, changes, integrity, journal, mirroring, rows, stores
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import RESTORE_KEYS, KeyStore, current_keys
from clickprint_server.storage.ownership import Ownership


@dataclass(frozen=True)
class Restored:
    backup_at: int
    changes: int
    """How many later changes were laid over the backup."""
    replaced: Path | None
    """The backup of the database that was there, if that could be read."""


def find_keys(source: Path, fingerprint: str | None) -> Path:
    """The folder of keys that is ``source``, or lies in it."""
    found = [path.parent for path in (*source.glob("log.key"), *source.glob("*/log.key"))]
    found = [folder for folder in found if fingerprint in (None, KeyStore(folder).fingerprint)]
    if len(found) != 1:
        problem = "the keys of several deployments" if found else "no keys of this deployment"
        raise RefusedError(f"{source} holds {problem}; give the folder that `clickprint backup` named.")
    return found[0].resolve()


def restore_keys(
    root: Path, source: Path, fingerprint: str | None = None, *, successor: bool = False
) -> None:
    """Give a deployment, which may be a new folder, the keys and records that it lacks or has damaged."""
    is_new = not (root / SETTINGS_FILE).is_file()
    if not is_new and integrity.is_intact((own := Deployment.open(root).keys_dir) / "log.key"):
        fingerprint = KeyStore(own).fingerprint
    found = find_keys(source, fingerprint)
    if is_new:
        create_folder(root)
    deployment = Deployment.open(root)
    ours, ownership = KeyStore(deployment.keys_dir), Ownership(deployment.root)
    if is_new:
        ownership.become_copy(found)
    ours.make_folders()
    with collectors_stopped(ours):
        if not successor:
            is_used = any(ours.folder.glob("*.key"))
            ownership.require(ours.folder, "The folder of keys", "keys_dir", used=is_used)
        if ownership.rival_at(found):
            mirroring.refuse_forks(found, ours.folder)
        mirroring.copy_folder(found, ours.folder)
    mirroring.remember_copy(ours.folder, found)


def restore(deployment: Deployment, path: Path, actor: str) -> Restored:
    """Replace the database with a backup, brought up to date. If anything fails, it stays as it was."""
    manifest = archive.read_manifest(path)
    with connected(deployment), collectors_stopped(current_keys()):
        _check_stores()
        _check_keys(manifest)
        parts = archive.read_parts(path, manifest, backup_register.cipher_of(manifest.id))
        folder_part = next(parts)
        replaced = _set_aside()
        with _emptied_database():
            copying.load(db.session.connection(), manifest.format, parts)
            archived = stored_settings()
            caught_up = catch_up()
            declare_restore(actor, manifest.at)
        stores.mark_own()
        journal.replay()
        restore_folder(folder_part, archived)
    return Restored(manifest.at, caught_up, replaced)


def accept_loss(deployment: Deployment, actor: str) -> int:
    """Carry on without the journal's records that are lost, or that cannot be applied and name nobody."""
    with connected(deployment), collectors_stopped(keys := current_keys()):
        require_same_keys()
        stores.require_own()
        if keys.backup and keys.may_write_to(keys.backup):
            mirroring.copy_folder(keys.backup, keys.folder)
        keys.journal_path.touch(0o600)
        lost = journal.note_lost()
        bring_up_to_date()
        with writing():
            unusable = [record for record in journal.pending() if people_in(record) is None]
            journal.write_off(unusable)
            if lost or unusable:
                declare_restore(actor, None)
    return max(lost, len(unusable))


@contextmanager
def collectors_stopped(keys: KeyStore) -> Iterator[None]:
    # The workers of a collector that has just been stopped take a moment to end.
    for _ in range(20):
        with files.locked(keys.lock_path("in-use"), wait=False) as is_free:
            if is_free:
                yield
                return
        time.sleep(0.1)
    raise RefusedError("A collector or another command is using this deployment; stop it first.")


def _check_stores() -> None:
    # A damaged database is the usual reason for a restore.
    with suppress(sa.exc.DatabaseError):
        connection = db.session.connection()
        if rows.stored_tables(connection) and owner_of(connection) != current_keys().fingerprint:
            name = current_deployment().database_name
            raise RefusedError(f"{name} is not this deployment's database; check database_url.")
    db.session.remove()
    stores.require_own()


def _check_keys(manifest: archive.Manifest) -> None:
    keys = current_keys()
    if manifest.fingerprint != keys.fingerprint:
        raise RefusedError(
            f"This backup belongs to other keys than those in {keys.folder}; restore it into its own "
            "deployment, or into a new folder with --keys."
        )
    key = f"{keys.backups_dir.name}/{manifest.id}.key"
    if key in mirroring.destroyed_in(keys.folder):
        raise RefusedError(
            "This backup held data that has since been deleted, so its key was destroyed; use a newer backup."
        )
    noted = changes.last_number()
    behind = len(journal.records()) < manifest.records or 0 < noted < manifest.changes
    if behind or not all((keys.folder / key).with_suffix(suffix).exists() for suffix in (".key", ".changes")):
        raise RefusedError(
            f"The journal in {keys.folder} is older than this backup, so it cannot say what was erased "
            f"since; {RESTORE_KEYS}."
        )
    if keys.backup and keys.may_write_to(keys.backup):
        lacking = mirroring.lacking(keys.backup, keys.folder)
        if any(name.endswith(mirroring.GROWING) for name in lacking):
            raise RefusedError(
                f"The journal in {keys.folder} is older than its copy; add --keys {keys.backup}."
            )
    journal.destroy_restored_keys()


def _set_aside() -> Path | None:
    """Back up the database that is about to go, since it may hold events that no device has any more."""
    deployment = current_deployment()
    try:
        connection = db.session.connection()
        if not rows.stored_tables(connection):
            return None
        journal.pending()
        out = deployment.root / f"before-restore-{clock.as_datetime(clock.now()):%Y%m%d-%H%M%S-%f}.zip"
        write_backup(out, "restore")
    except sa.exc.DatabaseError:
        return None
    finally:
        db.session.remove()
    return out


@contextmanager
def _emptied_database() -> Iterator[None]:
    """A transaction on an empty database, which takes the place of the deployment's if the block succeeds."""
    if db.engine.name != "sqlite":
        with writing():
            metadata = sa.MetaData()
            metadata.reflect(db.session.connection())
            metadata.drop_all(db.session.connection())
            yield
        return
    db.engine.dispose()
    deployment, live = current_deployment(), Path(str(db.engine.url.database))
    fresh = live.with_name(f"{live.name}.restoring")
    remove_sqlite(fresh)
    try:
        aside = {"database_url": sa.URL.create("sqlite", database=str(fresh))}
        with connected(replace(deployment, settings=deployment.settings | aside)):
            with writing():
                yield
            # Closing would do this too, but would say nothing if the disk were full.
            db.session.execute(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))
        remove_sqlite(live, ("-wal", "-shm"))
        fresh.replace(live)
        files.sync_folder(live.parent)
    finally:
        remove_sqlite(fresh)


def remove_sqlite(path: Path, suffixes: Iterable[str] = ("", "-wal", "-shm")) -> None:
    for suffix in suffixes:
        path.with_name(path.name + suffix).unlink(missing_ok=True)
