"""Keeping each study's files in the database too, so that a restore brings them back as they last were."""

from contextlib import suppress

import sqlalchemy as sa

from clickprint_consent.errors import ConsentError
from clickprint_consent.study_file import read_study
from clickprint_server.core.settings import current_deployment
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.studies import StudyFileCopy


def kept_files() -> dict[str, dict[str, bytes]]:
    """By study, and then by the file's name."""
    kept: dict[str, dict[str, bytes]] = {}
    for study, name, content in db.session.execute(sa.select(StudyFileCopy.__table__)):
        kept.setdefault(study, {})[name] = bytes(content)
    return kept


def keep_files() -> None:
    """Store the files of each study that has changed. One that cannot be read keeps its last good ones."""
    kept = kept_files()
    for folder in current_deployment().studies_dir.glob("*/"):
        with suppress(ConsentError, OSError):
            # Whatever else lies in the folder, such as a scanned approval, is in the archives alone.
            own = (path for path in folder.iterdir() if path.suffix.lower() in (".toml", ".md"))
            present = {path.name: path.read_bytes() for path in own if path.is_file()}
            if present != kept.get(folder.name):
                read_study(folder)
                _store(folder.name, present, kept.get(folder.name, {}))


def _store(study: str, present: dict[str, bytes], kept: dict[str, bytes]) -> None:
    with writing():
        others = StudyFileCopy.study == study, StudyFileCopy.name.not_in(present)
        db.session.execute(sa.delete(StudyFileCopy).where(*others))
        for name, content in present.items():
            if content != kept.get(name):
                db.session.merge(StudyFileCopy(study=study, name=name, content=content))
