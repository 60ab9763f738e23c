"""Reading and saving a study's files for the console. A refused save changes nothing."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from marshmallow import ValidationError

from clickprint_consent.editing.editors import Files
from clickprint_consent.editing.languages import lacking_files
from clickprint_consent.errors import ConsentError
from clickprint_consent.study_file import (
    STUDY_FILE,
    StudyFile,
    is_study_file,
    plain_name,
    read_study,
    read_toml,
)
from clickprint_consent.study_schema import study_schema
from clickprint_server.core import files
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.services.exports.settings import profiles_of
from clickprint_server.services.payments import ledger
from clickprint_server.services.studies import versions
from clickprint_server.services.studies.files import keep_files, kept_files
from clickprint_server.storage.database import writing
from clickprint_server.storage.tables.studies import Study


def read(study: Study) -> StudyFile:
    """Bring the study up to date with its files. Raises `ConsentError` if they cannot be used."""
    with _explained(_folder(study)):
        file = read_study(_folder(study))
        versions.sync_study(file)
    keep_files()
    return file


def files_of(study: Study) -> Files:
    with _explained(_folder(study)):
        return {name: path.read_bytes() for name, path in _paths(study).items()}


def last_good_files(study: Study) -> Files:
    """The files as they were when they could last be read."""
    kept = kept_files().get(study.id, {})
    return {plain_name(name): content for name, content in kept.items() if is_study_file(name)}


def save(study: Study, actor: str, before: Files, changes: Files, *, keep_copies: bool = False) -> bool:
    """Lay changes over files that must still be as ``before``, and say whether any byte differs.

    A language gets the files that it lacks. ``keep_copies`` keeps what is replaced under another name.
    """
    file, after = _tried(study, {**before, **changes})
    changed = {name: content for name, content in after.items() if content != before.get(name)}
    if not changed:
        return False
    with _explained(_folder(study)), writing():
        if files_of(study) != before:
            raise ConsentError("The study's files were changed at this very moment. Save again.")
        earlier = study.settings
        versions.sync_study(file, actor, sorted(changed))
        _refuse_unusable(study, earlier)
        # The study file goes last, since it can name files that are new.
        for name in sorted(changed, key=STUDY_FILE.__eq__):
            _write(_paths(study).get(name, _folder(study) / name), changed[name], keep_copies)
        keep_files()
    return True


def _folder(study: Study) -> Path:
    return current_deployment().studies_dir / study.id


def _paths(study: Study) -> dict[str, Path]:
    own = (path for path in sorted(_folder(study).glob("*")) if is_study_file(path.name) and path.is_file())
    return {plain_name(path.name): path for path in own}


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    """Word a failure for somebody who does not see the server's folders."""
    try:
        yield
    except ConsentError as error:
        message = str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), "The study's folder")
        raise ConsentError(message, error.place) from None
    except OSError as error:
        raise ConsentError(f"The study's files cannot be read or written ({error.strerror}).") from None


def _tried(study: Study, candidate: Files) -> tuple[StudyFile, Files]:
    """Read files as a study's folder with them would be read."""
    complete = dict(candidate)
    with TemporaryDirectory() as scratch, _explained(folder := Path(scratch, study.id)):
        folder.mkdir()
        (folder / STUDY_FILE).write_bytes(candidate.get(STUDY_FILE, b""))
        # `read_study` words the refusal of an invalid file.
        with suppress(ValidationError):
            for language in study_schema().load(read_toml(folder / STUDY_FILE))["form"]["languages"]:
                complete.update(lacking_files(language, candidate))
        for name, content in complete.items():
            (folder / name).write_bytes(content)
        return read_study(folder), complete


def _refuse_unusable(study: Study, earlier: dict[str, Any]) -> None:
    """Refuse a change that the schema allows, and that would stop payments or exports."""
    if study.settings["payments"] != earlier["payments"] and ledger.currency_conflict(study):
        problem = f"People have been paid in {ledger.currency(study)}, so the currency cannot change."
        raise ConsentError(problem, ("payments", "currency"))
    profiles, known = study.settings["exports"]["profiles"], earlier["exports"]["profiles"]
    for name, profile in profiles.items():
        listed = profile.get("classes")
        # A name from a page must not reach the server's other files.
        if listed not in (
            None,
            known.get(name, {}).get("classes"),
            *(path.name for path in _folder(study).iterdir()),
        ):
            problem = f"The study's folder has no file {listed}. A list can also be uploaded to each export."
            raise ConsentError(problem, ("exports", "profiles", name, "value", "classes"))
    if profiles != known:
        try:
            profiles_of(study)
        except RefusedError as refusal:
            raise ConsentError(str(refusal), ("exports", "profiles")) from None


def _write(path: Path, content: bytes, keep_copy: bool) -> None:
    path.parent.mkdir(exist_ok=True)
    if keep_copy and path.exists():
        mark = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
        shutil.copy(path, path.with_name(f"{path.name}.broken-{mark}"))
    mode = path.stat().st_mode if path.exists() else None
    with files.replacing(path.resolve()) as file:
        file.write(content)
    if mode is not None:
        path.chmod(mode)
