"""Building the lab's extension, which serves every study of the deployment."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from clickprint_consent.entries import EntryKind
from clickprint_extension.build import Build, build, collector_origin
from clickprint_extension.listing import store_texts
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.consent import log
from clickprint_server.services.studies.versions import all_studies, last_approved
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.tables.studies import Study

LAB_STUDY = "main"
"""The lab's build has the id of this study's builds. Every deployment of format 1 began with it."""


def build_extension(
    study: Study | None,
    out: Path,
    *,
    origin: str | None = None,
    version: str | None = None,
    actor: str | None = None,
) -> Build:
    """Write the lab's build or, given another study, the same extension under that study's id and name.

    A build that has an ``actor`` is entered in the logs of the studies that it is for.
    """
    own = study if study and study.id != LAB_STUDY else None
    listing = _listing(own, origin)
    # The same through a change of name or address, so that a new build updates the installed one.
    identity = current_keys().derive(f"extension/{own.id if own else LAB_STUDY}").hex()
    built = build(identity=identity, out=out, version=version, **listing)
    if actor:
        with writing():
            for served in [own] if own else _served():
                log.append(
                    served.id, EntryKind.EXTENSION_BUILT, actor, build=built.version, origin=listing["origin"]
                )
    return built


def lab_store_texts() -> dict[str, str]:
    return store_texts(**_listing(None, None))


def store_addresses(study: Study) -> dict[str, str | None]:
    """By browser, where a study's participants get the extension. The lab's study gives the default."""
    lab = None if study.own_extension else db.session.get(Study, LAB_STUDY)
    default = (lab or study).settings["install"]
    return {browser: address or default[browser] for browser, address in study.settings["install"].items()}


def _served() -> list[Study]:
    """The studies that use the lab's build. Closed ones count only while there is no other."""
    studies = [study for study in all_studies() if not study.own_extension]
    return [study for study in studies if not study.closed_at] or studies


def _listing(own: Study | None, origin: str | None) -> dict[str, Any]:
    """What the stores are told. The lab's build is named after the address that participants see."""
    origin = collector_origin(origin or current_deployment().origin)
    name = f"Clickprint at {urlsplit(origin).hostname}" if origin.startswith("https:") else "Clickprint"
    named = [own] if own else filter(last_approved, _served())
    contacts = sorted({study.settings["study"]["contact"] for study in named})
    return {"origin": origin, "name": own.name if own else name, "contacts": contacts}
