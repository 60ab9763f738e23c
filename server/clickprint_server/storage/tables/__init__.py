"""The tables. Importing any of them registers all, as migrations and erasures need."""

from clickprint_server.storage.tables import (  # noqa: F401
    browsing,
    devices,
    exports,
    jobs,
    log,
    monitoring,
    participants,
    payments,
    recognition,
    recruiting,
    retention,
    staff,
    state,
    studies,
    surveys,
    web,
    withdrawal,
)
