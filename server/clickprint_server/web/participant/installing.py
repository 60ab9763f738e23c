"""Which browser a visitor has, and the extension as a download for those who install it by hand."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from clickprint_server.services.devices.builds import build_extension
from clickprint_server.storage.tables.studies import Study

Browser = Literal["phone", "firefox", "chrome", "safari", "unknown"]

# In this order, because every Chromium browser also calls itself Safari.
_SIGNS: dict[Browser, str] = {
    "phone": r"Mobi|Android|iPhone|iPad",
    "firefox": r"Firefox/",
    "chrome": r"Chrom(e|ium)/",
    "safari": r"Safari/",
}


def recognise(user_agent: str) -> Browser:
    """A guess that only chooses which advice comes first. Nobody is turned away by it."""
    return next((browser for browser, sign in _SIGNS.items() if re.search(sign, user_agent)), "unknown")


def extension_zip(study: Study, browser: str) -> bytes:
    with TemporaryDirectory() as folder:
        built = build_extension(study if study.own_extension else None, Path(folder))
        return (built.firefox_zip if browser == "firefox" else built.chromium_zip).read_bytes()
