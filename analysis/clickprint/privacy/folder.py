"""Writing files so that a folder never holds part of one, nor a manifest without the rest."""

import errno
import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from clickprint.errors import InputError
from clickprint.system import locked_folder

MANIFEST = "manifest.json"
STAGING = ".incomplete"


@contextmanager
def staging(folder: Path, *, new: bool = True) -> Iterator[Path]:
    """A hidden folder inside ``folder`` to write in. What `publish` does not move goes with it.

    Being inside, it is on the same disk even where ``folder`` is a mounted volume.
    """
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in (".csv", ".parquet", ".zip")):
        raise InputError(f"{folder} names a file. An export is a folder: give a new or an empty one.")
    with ExitStack() as stack:
        if not folder.exists():
            folder.mkdir(mode=0o700, parents=True)
            stack.callback(_remove_if_empty, folder)
        if not stack.enter_context(locked_folder(folder)):
            raise InputError(f"Another command is writing to {folder}. Wait until it ends.")
        hidden = folder / STAGING
        shutil.rmtree(hidden, ignore_errors=True)  # what a killed run left
        if new and any(folder.iterdir()):
            raise InputError(
                f"{folder} is not empty. Give a new folder, so that two exports are never mixed."
            )
        stack.callback(shutil.rmtree, hidden, ignore_errors=True)
        try:
            hidden.mkdir(mode=0o700)
            yield hidden
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(
                f"The disk is full, so nothing was written to {folder}. Free some space, or use another disk."
            ) from None


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def publish(hidden: Path) -> None:
    """Move the staged files into their folder, the manifest last."""
    for path in sorted(hidden.iterdir(), key=lambda path: path.name == MANIFEST):
        path.replace(hidden.parent / path.name)


def remove_export(folder: Path, manifest: dict[str, Any]) -> None:
    """Delete an export's own files, and then its folder unless somebody's other files are in it."""
    for path in list(folder.iterdir()):
        if path.name in manifest["files"]:
            path.unlink()
    (folder / MANIFEST).unlink()
    _remove_if_empty(folder)


def manifest_in(folder: Path) -> dict[str, Any]:
    return read_json(folder / MANIFEST, "an export's manifest", "id", "files", "counts", "notices")


def read_json(path: Path, what: str, *keys: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, OSError):
        content = None
    if not isinstance(content, dict) or not set(keys) <= set(content):
        raise InputError(f"{path} is missing, unreadable or not {what}. Check the path.")
    return content
