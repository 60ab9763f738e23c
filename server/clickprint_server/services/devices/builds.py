"""Building the lab's extension, which serves every study of the deployment."""

from pathlib import Path
from urllib.parse import urlsplit

from clickprint_extension.build import Build, build, collector_origin
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.studies.versions import all_studies, last_approved
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.tables.studies import Study

LAB_STUDY = "main"
"""The lab's build has the id of this study's builds. Every deployment of format 1 began with it."""


def build_extension(
    study: Study | None, out: Path, *, origin: str | None = None, version: str | None = None
) -> Build:
    """Write the lab's build or, given another study, the same extension under that study's id and name."""
    origin = collector_origin(origin or current_deployment().origin)
    own = study if study and study.id != LAB_STUDY else None
    named = [own] if own else [each for each in all_studies() if last_approved(each) and not each.closed_at]
    return build(
        origin=origin,
        name=own.name if own else _lab_name(origin),
        contacts=sorted({each.settings["study"]["contact"] for each in named}),
        # The same through a change of name or address, so that a new build updates the installed one.
        identity=current_keys().derive(f"extension/{own.id if own else LAB_STUDY}").hex(),
        out=out,
        version=version,
    )


def _lab_name(origin: str) -> str:
    """It names the address that participants see, and no study."""
    return f"Clickprint at {urlsplit(origin).hostname}" if origin.startswith("https:") else "Clickprint"
