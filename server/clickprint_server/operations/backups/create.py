"""Taking a backup of the data, and keeping the keys' own backup."""

from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import sqlalchemy as sa

from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.operations.backups import archive, copying
from clickprint_server.operations.backups.folder import folder_part
from clickprint_server.storage import backup_register, changes, formats, key_backup, stores
from clickprint_server.storage.database import writing
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.ownership import current_ownership
from clickprint_server.storage.tables.state import AppliedRecord


def back_up(out: Path, reason: backup_register.Reason = "command") -> backup_register.Backup:
    """Back up the keys to their own place, and then the data to ``out``, or into it if it is a folder."""
    if out.is_dir():
        out /= f"clickprint-{clock.as_datetime(clock.now()):%Y%m%d-%H%M%S}.zip"
    _check_target(out.resolve())
    key_backup.prepare()
    key_backup.update()
    backup = write_backup(out, reason)
    key_backup.update()
    return backup


def write_backup(out: Path, reason: backup_register.Reason) -> backup_register.Backup:
    with ExitStack() as stack:
        with writing():
            backup_id, at = changes.begin_file(), clock.now()
            connection = stack.enter_context(copying.snapshot())
        manifest = archive.Manifest(
            id=backup_id,
            fingerprint=current_keys().fingerprint,
            at=at,
            format=formats.current(connection) or "",
            records=connection.scalar(sa.select(sa.func.count(AppliedRecord.id))) or 0,
            changes=changes.counted(connection),
        )
        parts = chain([folder_part()], copying.parts_of(connection, transient=False))
        try:
            archive.write_archive(out, manifest, backup_register.cipher_of(backup_id), parts)
        except OSError as error:
            raise RefusedError(
                f"Cannot write {out} ({error.strerror}); make room, or choose another place."
            ) from None
    writer = current_ownership().own_mark().id
    backup = backup_register.Backup(backup_id, at, manifest.records, str(out.resolve()), reason, writer)
    backup_register.finish(backup)
    return backup


def _check_target(out: Path) -> None:
    keys = current_keys()
    if not out.parent.is_dir():
        raise RefusedError(f"There is no folder {out.parent}; make it, or choose another --out.")
    if any(folder and out.is_relative_to(folder) for folder in (keys.folder, keys.backup_root)):
        raise RefusedError(
            f"{out} is among the keys, and data must be kept apart from them; choose another --out."
        )
    ownership = stores.archive_ownership()
    if rival := ownership.rival_at(out.parent, used=False):
        raise RefusedError(ownership.explain(rival, f"The backup folder {out.parent}", "backup_dir or --out"))
    if out.exists() and out.stat().st_size and not _is_our_archive(out):
        raise RefusedError(f"{out} exists, and is not a backup of this deployment; choose another --out.")


def _is_our_archive(path: Path) -> bool:
    ownership = current_ownership()
    if ownership.original():
        mine = ownership.own_mark().id
        return any(
            backup.path == str(path) and backup.writer == mine for backup in backup_register.finished()
        )
    try:
        return archive.read_manifest(path).fingerprint == current_keys().fingerprint
    except RefusedError:
        # A damaged archive must not stop the nightly command that would replace it.
        return (
            any(backup.path == str(path) for backup in backup_register.finished()) and path.suffix == ".zip"
        )
