"""The stores that can lie outside the deployment folder, and whether they are this deployment's."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.storage import mirroring
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.ownership import MARKER, Owner, Ownership, current_ownership
from clickprint_server.storage.tables.state import StorageState

_EMPTY_SQLITE_BYTES = 4096
_MARKED = f"pk_{StorageState.__tablename__}"
# A database's marker is an index's comment, which no backup holds. It starts with the database's own number,
# so that a copy of the database, which can harm nobody, has no owner.
_MARKER = sa.text(
    "SELECT oid::text, to_regclass(:name) IS NOT NULL, obj_description(to_regclass(:name), 'pg_class') "
    "FROM pg_database WHERE datname = current_database()"
).bindparams(name=_MARKED)


def archive_ownership() -> Ownership:
    """Unrelated deployments can share a folder of archives, so each has a marker of its own there."""
    return current_ownership(f"{MARKER}-{current_keys().fingerprint}")


def holds_archives(folder: Path) -> bool:
    return any(folder.glob("*.zip"))


def require_own() -> None:
    """Refuse to work on keys or a database that belong to another folder."""
    ownership, keys = current_ownership(), current_keys()
    if rival := ownership.rival_at(keys.folder):
        raise RefusedError(ownership.explain(rival, f"The folder of keys {keys.folder}", "keys_dir"))
    if rival := _database_rival():
        name = current_deployment().database_name
        raise RefusedError(ownership.explain(rival, f"The database {name}", "database_url"))


def mark_own() -> None:
    """Mark the keys and the database, which are in use, and each backup folder that is nobody else's."""
    deployment, keys = current_deployment(), current_keys()
    current_ownership().settle()
    current_ownership().take(keys.folder)
    _mark_database()
    # A backup that is out of reach stops nobody.
    with suppress(OSError):
        if keys.backup:
            keys.may_write_to(keys.backup)
        if daily := deployment.backup_dir:
            archive_ownership().claim(daily, used=holds_archives(daily))


def foreign_backups() -> Iterator[str]:
    """A sentence on each copy of the keys, and the folder of archives, if it is another deployment's."""
    for copy in key_copies():
        if rival := current_ownership().rival_at(copy):
            yield current_ownership().explain(rival, f"The keys' backup {copy}", "key_backup_dir")
    daily = current_deployment().backup_dir
    if daily and (rival := archive_ownership().rival_at(daily, used=holds_archives(daily))):
        yield current_ownership().explain(rival, f"The backup folder {daily}", "backup_dir")


def key_copies() -> list[Path]:
    """The keys' backup and its forerunners, as far as they are within reach."""
    keys = current_keys()
    present = [keys.backup] if keys.backup and any(keys.backup.glob("*.key")) else []
    return list(dict.fromkeys([*present, *mirroring.known_copies(keys.folder)]))


def rivals() -> list[Owner]:
    """The other deployments that own this one's keys, its database or a backup of its keys."""
    ownership = current_ownership()
    found = [_database_rival(), *map(ownership.rival_at, (current_keys().folder, *key_copies()))]
    return list(filter(None, found))


def take_all() -> None:
    """Make every store this deployment's, whoever had it."""
    for folder in (current_keys().folder, *key_copies()):
        current_ownership().take(folder)
    if daily := current_deployment().backup_dir:
        archive_ownership().take(daily)
    _mark_database()
    current_ownership().become_original()


def _database_rival() -> Owner | None:
    ownership = current_ownership()
    if db.engine.name == "sqlite":
        path = Path(str(db.engine.url.database))
        return ownership.rival_at(path, used=path.exists() and path.stat().st_size > _EMPTY_SQLITE_BYTES)
    number, has_tables, comment = db.session.execute(_MARKER).one()
    if comment is None:
        return ownership.rival(None, used=has_tables)
    marked_in, _, marker = comment.partition(" ")
    return ownership.rival(Owner.decoded(marker.encode()), used=True) if marked_in == number else None


def _mark_database() -> None:
    ownership = current_ownership()
    if db.engine.name == "sqlite":
        ownership.take(Path(str(db.engine.url.database)))
        return
    number, has_tables, comment = db.session.execute(_MARKER).one()
    if has_tables and comment != (marker := f"{number} {ownership.own_mark().encoded().decode()}"):
        with writing():
            command = sa.func.format(f"COMMENT ON INDEX {_MARKED} IS %L", sa.cast(marker, sa.Text))
            quoted = db.session.execute(sa.select(command)).scalar_one()
            db.session.connection().exec_driver_sql(quoted, execution_options={"no_parameters": True})
