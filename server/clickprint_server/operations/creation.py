"""Making a new deployment folder."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from clickprint_consent.starters import write_study
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import Deployment, write_settings
from clickprint_server.operations.opening import opened
from clickprint_server.services.studies.versions import sync_studies
from clickprint_server.storage.filesystems import require_local
from clickprint_server.storage.keys import KeyStore

FIRST_STUDY = "main"


def create_deployment(
    root: Path, *changes: Mapping[str, Any], template: str | None = None, **settings: Any
) -> Deployment:
    """Write settings, fresh secrets, an empty database and a first study, with ``changes`` to its file.

    If that fails, the folder is left empty, so that the same command can be run again.
    """
    create_folder(root, **settings)
    with ExitStack() as undo:
        undo.callback(_empty, root)
        deployment = Deployment.open(root)
        require_local(deployment.database_url)
        _require_empty(deployment.keys_dir, "point keys_dir at a new folder")
        undo.callback(_empty, deployment.keys_dir)
        KeyStore(deployment.keys_dir).initialise()
        write_study(deployment.studies_dir / FIRST_STUDY, *changes, template=template)
        with opened(root):
            sync_studies()
        undo.pop_all()
    return deployment


def create_folder(root: Path, **settings: Any) -> None:
    _require_empty(root, "choose a new folder")
    # On Windows, only the mode given here counts.
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    root.chmod(0o700)
    write_settings(root, **settings)
    # A deployment holds secrets and personal data, so it must never slip into a repository around it.
    (root / ".gitignore").write_bytes(b"*\n")


def _contents(folder: Path) -> list[Path]:
    """A new volume has ``lost+found``, and is empty all the same."""
    return [path for path in folder.glob("*") if path.name != "lost+found"]


def _require_empty(folder: Path, remedy: str) -> None:
    if _contents(folder):
        raise RefusedError(f"{folder} is not empty; {remedy}.")


def _empty(folder: Path) -> None:
    for path in _contents(folder):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
