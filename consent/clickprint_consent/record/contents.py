"""Checking that a bundle holds exactly the files that follow from what is signed."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path

from clickprint_consent.record import bundle as files
from clickprint_consent.record import views
from clickprint_consent.record.bundle import Bundle
from clickprint_consent.record.history import History

_CHECKED_ALREADY = (files.LOG, files.CHECKPOINT, files.SIGNATURE)


def wrong_files(folder: Path, bundle: Bundle, history: History) -> Iterator[str]:
    """Each file that is missing, changed or added. Of an older format's views, only the names are known."""
    expected: dict[str, bytes | None] = dict.fromkeys(_CHECKED_ALREADY)
    expected.update(bundle.sources(history))
    if bundle.format == files.FORMAT:
        expected.update(bundle.views(history))
    else:
        expected |= dict.fromkeys(views.NAMES)
        del expected[files.SIGNATURE]
    for name, content in expected.items():
        path = folder / name
        if not path.is_file() or (content is not None and not _same(name, path.read_bytes(), content)):
            what = "view" if name in views.NAMES else "file"
            yield f"The {what} {name} is missing, or does not say what the log says."
    folders = {parent.as_posix() for name in expected for parent in Path(name).parents}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if name not in expected and name not in folders and not files.is_litter(path.relative_to(folder)):
            yield f"{name} was added or renamed: nothing that is signed accounts for it."


def _same(name: str, found: bytes, expected: bytes) -> bool:
    """Line endings and a byte-order mark may have changed on the way, and mean nothing."""
    if found == expected:
        return True
    found, expected = (
        text.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") for text in (found, expected)
    )
    return bool(json.loads(found) == json.loads(expected)) if name.endswith(".json") else found == expected
