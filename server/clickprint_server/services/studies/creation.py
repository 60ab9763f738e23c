"""Starting a study, from the blank starter or from a template."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from clickprint_consent.entries import EntryKind
from clickprint_consent.starters import TEMPLATES, write_study
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.consent import log
from clickprint_server.services.studies import versions
from clickprint_server.services.studies.files import keep_files
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.studies import Study


def create_study(slug: str, actor: str, template: str | None = None, *, over_starter: bool = False) -> Study:
    """With ``over_starter``, a study that is named as the `unused_starter` takes its place."""
    folder = current_deployment().studies_dir / slug
    if not versions.SLUG.fullmatch(slug):
        raise RefusedError(
            f"Choose another name than {slug}: up to 40 lower-case letters (a to z), digits and hyphens."
        )
    if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", slug):
        raise RefusedError(f"Choose another name than {slug}, which no folder can have on Windows.")
    if template and template not in TEMPLATES:
        raise RefusedError(f"There is no template {template}; choose from {', '.join(TEMPLATES)}.")
    with writing():
        if over_starter and slug == unused_starter():
            shutil.rmtree(folder)
        elif folder.exists() or db.session.get(Study, slug) is not None:
            raise RefusedError(f"Choose another name than {slug}: a study has it already.")
        write_study(folder, template=template)
        versions.sync_study(versions.read_folder(folder), actor)
        log.append(slug, EntryKind.STUDY_CREATED, actor, template=template)
        keep_files()
    return versions.pick_study(slug)


def unused_starter() -> str | None:
    """The study that a new deployment comes with, for as long as nobody has touched its files."""
    with TemporaryDirectory() as scratch:
        write_study(blank := Path(scratch, "blank"))
        starter = _contents(blank)
    studies = current_deployment().studies_dir
    unapproved = (study.id for study in versions.all_studies() if not versions.last_approved(study))
    return next((slug for slug in unapproved if _contents(studies / slug) == starter), None)


def _contents(folder: Path) -> dict[str, bytes | None]:
    return {path.name: path.read_bytes() if path.is_file() else None for path in folder.glob("*")}
