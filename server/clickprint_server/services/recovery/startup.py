"""Making sure that a database and a folder of keys belong together and agree, before either is used."""

import sqlalchemy as sa

from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.recovery.changes import catch_up, declare_restore
from clickprint_server.services.studies.files import keep_files
from clickprint_server.storage import changes, formats, job_results, journal, stores
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import Purpose, current_keys
from clickprint_server.storage.tables.state import StorageState


def bring_up_to_date() -> None:
    """Migrate the database, and give it whatever the journal and the noted changes have that it lacks."""
    require_same_keys()
    stores.require_own()
    journal.destroy_restored_keys()
    if not _is_current():
        # Committed first, so that PostgreSQL holds no lock on a table while this waits for the write lock.
        db.session.commit()
        with writing():
            if formats.current(db.session.connection()) is None:
                _create()
            # A crash can leave one change behind. For more, an old database was put back by other means.
            if not _is_current() and catch_up() > 1:
                declare_restore("system", None)
    stores.mark_own()
    journal.replay()
    keep_files()
    job_results.encrypt_first_format()


def owner_of(connection: sa.Connection) -> str | None:
    """The fingerprint of the keys that a database belongs to."""
    known = sa.inspect(connection).has_table(StorageState.__tablename__)
    return connection.scalar(sa.select(StorageState.fingerprint)) if known else None


def require_same_keys() -> None:
    connection, keys = db.session.connection(), current_keys()
    if formats.current(connection) and owner_of(connection) != keys.fingerprint:
        raise RefusedError(
            f"The database and the keys in {keys.folder} belong to different deployments; "
            "check database_url and keys_dir."
        )


def _is_current() -> bool:
    connection = db.session.connection()
    is_latest = formats.current(connection) == formats.latest()
    return is_latest and changes.counted(connection) >= changes.last_number()


def _create() -> None:
    keys = current_keys()
    if keys.held(Purpose.IDENTITY) or journal.records():
        raise RefusedError(
            f"The database {current_deployment().database_name} is empty, but the keys have participants; "
            "run `clickprint restore` if it was lost, or undo the setting and use `clickprint move-database`."
        )
    formats.migrate(db.session.connection(), formats.latest())
    state = sa.table(StorageState.__tablename__, sa.column("fingerprint"), sa.column("changes"))
    db.session.execute(sa.insert(state).values(fingerprint=keys.fingerprint, changes=0))
