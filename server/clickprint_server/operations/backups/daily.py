"""The daily backup, where ``backup_dir`` is set."""

import logging

from clickprint_consent.states import DAY_MS
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import app_memory, current_deployment
from clickprint_server.operations.backups import create
from clickprint_server.storage import backup_register, stores

_LOG = logging.getLogger(__name__)
_AFTER_A_FAILURE = 60 * clock.MINUTE
_TRIED_AT = "clickprint.backup_tried_at"


def take_daily() -> None:
    folder, now = current_deployment().backup_dir, clock.now()
    last = next(
        (backup.at for backup in reversed(backup_register.finished()) if backup.reason == "daily"), None
    )
    recent = ((last, DAY_MS), (app_memory().get(_TRIED_AT), _AFTER_A_FAILURE))
    if folder and not any(at is not None and clock.is_within(at, span) for at, span in recent):
        app_memory()[_TRIED_AT] = now
        folder.mkdir(mode=0o700, exist_ok=True)
        try:
            is_used = stores.holds_archives(folder)
            stores.archive_ownership().require(folder, "The backup folder", "backup_dir", used=is_used)
            for unfinished in folder.glob(".clickprint-*.partial"):
                if unfinished.stat().st_mtime * 1000 < now - _AFTER_A_FAILURE:
                    unfinished.unlink()
            create.back_up(folder, "daily")
        except RefusedError as refusal:
            # These name folders, and never a person.
            _LOG.error("chore_failed", extra={"chore": "backups", "cause": str(refusal)})
