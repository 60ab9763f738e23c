"""Keeping the keys' backup up to date, and knowing whether a destroyed key has left it."""

from contextlib import suppress
from pathlib import Path

from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment, write_settings
from clickprint_server.storage import integrity, mirroring, stores
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.ownership import current_ownership

LAST_MIRRORED = "mirrored"
"""An empty file in the keys' backup, touched whenever that is known to be complete."""


def prepare() -> None:
    """Make the keys' backup if this is the first, or refuse if it cannot be written."""
    deployment, keys = current_deployment(), current_keys()
    assert keys.backup
    # A new one in the empty mount point would close erasures that the real one has not seen.
    if not keys.backup.is_dir() and keys.backup in mirroring.remembered_copies(keys.folder):
        raise RefusedError(out_of_reach(keys.backup))
    try:
        for folder in (keys.backup.parent, keys.backup):
            folder.mkdir(mode=0o700, exist_ok=True)
        is_used = any(keys.backup.glob("*.key"))
        current_ownership().require(keys.backup, "The keys' backup", "key_backup_dir", used=is_used)
        (keys.backup / ".gitignore").write_bytes(b"*\n")
    except OSError as error:
        raise RefusedError(
            f"A backup is useless without the keys, and they cannot be backed up in {keys.backup_root} "
            f"({error.strerror}); set key_backup_dir in {deployment.settings_path}."
        ) from None
    if not deployment.settings["key_backup_dir"]:
        # Written down, so that erasures still reach it after the deployment's folder is moved.
        write_settings(deployment.root, key_backup_dir=str(keys.backup_root))


def update() -> None:
    """Bring the keys' backup up to date. An absent one is not made, as its disk may just be unmounted."""
    keys = current_keys()
    if keys.backup and keys.may_write_to(keys.backup):
        mirroring.copy_folder(keys.folder, keys.backup)
        mirroring.remember_copy(keys.folder, keys.backup)
        (keys.backup / LAST_MIRRORED).touch()
    for former in mirroring.known_copies(keys.folder):
        # It may be on a disk that can only be read. `clickprint doctor` asks for its removal.
        with suppress(OSError):
            if former != keys.backup and keys.may_write_to(former):
                mirroring.purge(former, mirroring.destroyed_in(keys.folder))


def obstacle_to_destroying(key: Path) -> str | None:
    """Why a key that has been destroyed here may live on in a backup of the keys, and the remedy."""
    keys, ownership = current_keys(), current_ownership()
    name, remembered = key.relative_to(keys.folder), mirroring.remembered_copies(keys.folder)
    present = stores.key_copies()
    for copy in present:
        if rival := ownership.rival_at(copy):
            return ownership.explain(rival, f"The keys' backup {copy}", "key_backup_dir")
        if (copy / name).exists():
            return f"{copy / name} cannot be removed; let the collector write there, or remove {copy}."
    # Until a new backup of the keys is made, a restore would use the last one.
    current = keys.backup if keys.backup in (*present, *remembered) else next(reversed(remembered), None)
    if current and current not in present:
        return out_of_reach(current)
    if current and current == keys.backup:
        ours, theirs = (
            integrity.intact_lines(folder / keys.journal_path.name) for folder in (keys.folder, current)
        )
        if set(ours) - set(theirs) or name.as_posix() not in mirroring.destroyed_in(current):
            return f"The keys' backup {current} is behind; make it writable, and run `clickprint backup`."
    return None


def out_of_reach(copy: Path) -> str:
    return (
        f"The keys' backup {copy} is out of reach; mount its disk or, if it is gone for good, make "
        "that folder again or set another key_backup_dir, and run `clickprint backup`."
    )
