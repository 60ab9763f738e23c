"""The database, and the one way to write to it.

All writes take one lock, so services behave alike on SQLite and PostgreSQL and need no locking of their
own. On PostgreSQL, uploads share that lock with each other and exclude everything else.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import orjson
import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import orm

from clickprint_server.core import files
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import Deployment, current_deployment
from clickprint_server.storage import changes, formats

_ADVISORY_LOCK = 0x636C69636B
# A server that has vanished must give an error within a device's patience, and not hold a worker for ever.
_POSTGRESQL_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 20_000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
}

# A failure to connect has no code, only words.
_REMEDIES = {
    "password|authentication|role .* does not exist": "check the user in database_url, and the password",
    "database .* does not exist": "check database_url, or make the database with `createdb`",
    "refused|resolve|timeout|No such file": "see that PostgreSQL is running, and check database_url",
    "": "see that it is running and has free space, or restore it if it is damaged",
}


class Model(orm.DeclarativeBase):
    """The base of every table. Times are Unix milliseconds on the collector's clock."""

    registry = orm.registry(
        metadata=sa.MetaData(
            naming_convention={
                "pk": "pk_%(table_name)s",
                "fk": "fk_%(table_name)s_%(column_0_name)s",
                "uq": "uq_%(table_name)s_%(column_0_N_name)s",
                "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            }
        ),
        type_annotation_map={
            # SQLite numbers rows by itself only for a key declared INTEGER, which is 64 bits there too.
            int: sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            dict[str, Any]: sa.JSON,
            list[Any]: sa.JSON,
        },
    )


db = SQLAlchemy(metadata=Model.metadata, session_options={"expire_on_commit": False})


def init_app(app: Flask, deployment: Deployment) -> None:
    app.config["SQLALCHEMY_DATABASE_URI"] = deployment.database_url
    # Parameters can be personal data, so they stay out of error messages and logs.
    options: dict[str, Any] = {"hide_parameters": True, "json_deserializer": orjson.loads}
    if is_postgresql := deployment.database_url.drivername != "sqlite":
        options["connect_args"] = _POSTGRESQL_OPTIONS
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = options
    try:
        db.init_app(app)
    except ImportError:
        raise RefusedError(
            "PostgreSQL needs its driver; in Clickprint's checkout, run pip install '.[postgresql]'."
        ) from None
    with app.app_context():
        sa.event.listen(db.engine, "connect", _configure_postgresql if is_postgresql else _configure_sqlite)


def _configure_sqlite(connection: Any, _record: Any) -> None:
    # Reads run outside transactions, and `writing` begins its own.
    connection.isolation_level = None
    connection.executescript(
        "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;"
        # These two matter on macOS only.
        "PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;"
    )


def _configure_postgresql(connection: Any, _record: Any) -> None:
    # An answer promises that the events are on disk, whatever the server's own default is.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'"
    )
    connection.commit()


@contextmanager
def writing(*, shared: bool = False) -> Iterator[None]:
    """A transaction that commits at the end of the block. An inner block joins the outer one.

    Objects loaded earlier are read again, so checks inside the block see the latest state. ``shared`` is for
    what devices report, and must lock the device's row itself. A restore does not bring such changes back.
    """
    session = db.session()
    if session.info.get("writing"):
        yield
        return
    is_sqlite = db.engine.name == "sqlite"
    # Waiting on a file lock is fair and wakes at once, where SQLite's busy handler polls.
    with files.locked(current_deployment().write_lock) if is_sqlite else nullcontext():
        session.info["writing"] = True
        try:
            session.expire_all()
            connection = session.connection()
            lock = f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}({_ADVISORY_LOCK})"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite else lock)
            with nullcontext() if shared else changes.noting(connection, Model.metadata, formats.latest()):
                yield
                session.flush()
            session.commit()
        except BaseException:
            session.rollback()
            raise
        finally:
            session.info.clear()


def explain_failure(error: BaseException) -> str | None:
    """The driver's words, if the database is out of reach, full or damaged. Those never quote a row."""
    if type(error) is sa.exc.DatabaseError or isinstance(error, sa.exc.OperationalError):
        return str(error.orig).partition("\n")[0]
    return None


@contextmanager
def failures_explained() -> Iterator[None]:
    """For commands: a database that cannot be used is reported in one line."""
    try:
        yield
    except InvalidTag:
        raise RefusedError("A stored value is damaged; `clickprint doctor --deep` names it.") from None
    except sa.exc.DBAPIError as error:
        if (cause := explain_failure(error)) is None:
            raise
        remedy = next(remedy for words, remedy in _REMEDIES.items() if re.search(words, cause))
        raise RefusedError(
            f"The database {current_deployment().database_name} cannot be used ({cause}); {remedy}."
        ) from None


def close() -> None:
    db.session.remove()
    db.engine.dispose()
