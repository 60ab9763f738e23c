"""Every store that can hold something of a participant's.

Tables are found by their foreign keys, so a new one is emptied unless its domain's ``erasing`` module lists
it in ``KEPT``. That module may also have ``forget``, ``forget_identity`` and, for files, ``forget_deleted``,
``forget_choice`` and ``remaining``.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import sqlalchemy as sa

from clickprint_server.app import domain_modules
from clickprint_server.participants.models import Participant
from clickprint_server.storage.database import Model, db
from clickprint_server.storage.keys import Purpose, current_keys

Rows = tuple[sa.Table, sa.ColumnElement[bool], sa.Column[Any] | None]
"""A table, the condition on its rows, and the column to clear if those rows only mention the person."""


def kept_tables() -> dict[str, str]:
    """The tables that outlast an erasure, and why."""
    return {
        name: why for domain in domain_modules("erasing") for name, why in getattr(domain, "KEPT", {}).items()
    }


def hooks(name: str) -> list[Callable[..., Any]]:
    return [getattr(domain, name) for domain in domain_modules("erasing") if hasattr(domain, name)]


def rows_of(participant_id: str) -> Iterator[Rows]:
    """All rows that lead to a participant, each before the row that it points to."""
    table = Model.metadata.tables[Participant.__tablename__]
    return _with_dependants(table, table.c.id == participant_id)


def delete_rows(participant_id: str, *, except_in: Collection[str] = ()) -> None:
    db.session.flush()
    for table, condition, mention in rows_of(participant_id):
        if table.name not in except_in:
            change = sa.delete(table) if mention is None else sa.update(table).values({mention: None})
            db.session.execute(change.where(condition))


def occupied_tables(participant_id: str) -> set[str]:
    return {
        table.name
        for table, condition, _ in rows_of(participant_id)
        if db.session.scalar(sa.select(sa.exists().where(condition)))
    }


def leftovers(participant: Participant) -> list[str]:
    """Look again in every store, and name what an erasure should have taken and did not."""
    found = [f"the table {name}" for name in sorted(occupied_tables(participant.id) - kept_tables().keys())]
    if current_keys().path(participant.id, Purpose.BROWSING).exists():
        found.append("the browsing key")
    return found + [item for remaining in hooks("remaining") for item in remaining(participant)]


def _with_dependants(table: sa.Table, condition: sa.ColumnElement[bool]) -> Iterator[Rows]:
    for child in Model.metadata.tables.values():
        for key in child.foreign_key_constraints:
            if key.referred_table is table and child is not table:
                targets = sa.select(*(part.column for part in key.elements)).where(condition)
                points_here = sa.tuple_(*key.columns).in_(targets)
                if optional := [column for column in key.columns if column.nullable]:
                    yield child, points_here, optional[0]
                else:
                    yield from _with_dependants(child, points_here)
    yield table, condition, None
