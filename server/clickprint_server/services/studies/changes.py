"""Entering changes of a study's files in its consent log."""

from collections.abc import Mapping, Sequence
from typing import Any

from clickprint_consent.entries import EntryKind
from clickprint_server.services.consent import log


def log_changes(
    study_id: str, before: Mapping[str, Any], after: Mapping[str, Any], actor: str, files: Sequence[str]
) -> None:
    """Log a save of these files and, however the file was changed, each new limit on exports."""
    old, new = _limits(before), _limits(after)
    limits = {name: [old[name], value] for name, value in new.items() if value != old[name]}
    if files or limits:
        was, now = _settings(before), _settings(after)
        names = sorted(name for name, value in now.items() if value != was.get(name))
        log.append(study_id, EntryKind.SETTINGS_CHANGED, actor, files=files, settings=names, limits=limits)


def _settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """By names such as ``capture.titles``. A list of tables counts as one."""
    named: dict[str, Any] = {}
    for section, values in settings.items():
        if isinstance(values, Mapping):
            named |= {f"{section}.{name}": value for name, value in values.items()}
        else:
            named[section] = values
    return named


def _limits(settings: Mapping[str, Any]) -> dict[str, float]:
    """A ceiling of 1 is none."""
    from clickprint_consent.sections.exports import CEILINGS, budget_of, ceiling_of

    exports = settings["exports"]
    ceilings = {f"ceiling.{name}": ceiling_of(exports).get(name, 1) for name in CEILINGS}
    return {"k": exports["k"], "privacy_budget": budget_of(exports), **ceilings}
