"""Fit the extension's source to one collector, whose every study it serves. Needs no Node."""

import ipaddress
import json
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from .errors import BuildError
from .listing import store_texts
from .manifest import BROWSERS, check_version, manifest

SOURCE = Path(__file__).with_name("webext")
_CONFIG = "config.js"
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Build:
    """Where a build was written. The folders load unpacked, and the zips go to the stores."""

    version: str
    gecko_id: str
    chromium: Path
    firefox: Path
    chromium_zip: Path
    firefox_zip: Path
    store: Path


def build(
    *,
    origin: str,
    name: str,
    identity: str,
    out: Path,
    contacts: Sequence[str] = (),
    version: str | None = None,
) -> Build:
    """Write ``chromium/``, ``firefox/``, a zip of each, and the texts that the stores ask for in ``store/``.

    Parameters
    ----------
    origin
        The only collector that the build talks to: HTTPS, or HTTP on loopback.
    name
        What browsers and stores call the extension.
    identity
        Any text that stays the same from build to build. Firefox treats a build with the same identity as
        an update, and keeps its data.
    version
        Up to four numbers. By default the time of the build, so that each build is an update.
    """
    origin = collector_origin(origin)
    name = " ".join(name.split())
    if not name:
        raise BuildError("The study has no name. Give it one in its study.toml.")
    version = check_version(version or _version_at(datetime.now(UTC)))
    gecko_id = f"{{{uuid.uuid5(uuid.NAMESPACE_URL, f'clickprint:{identity}')}}}"
    folders = {browser: out / browser for browser in BROWSERS}
    for folder in folders.values():
        if folder.exists() and any(folder.iterdir()) and not (folder / _CONFIG).is_file():
            raise BuildError(f"{folder} holds something other than an earlier build. Choose another --out.")

    config = {"origin": origin, "name": name}
    for browser, folder in folders.items():
        if folder.exists():
            shutil.rmtree(folder)
        shutil.copytree(
            SOURCE, folder, ignore=shutil.ignore_patterns("*.d.ts"), copy_function=shutil.copyfile
        )
        (folder / _CONFIG).write_text(f"export default {json.dumps(config, indent=2)};\n", encoding="utf-8")
        fields = manifest(browser, name=name, version=version, gecko_id=gecko_id)
        (folder / "manifest.json").write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
        shutil.make_archive(str(folder), "zip", folder)
    (out / "store").mkdir(exist_ok=True)
    for file, text in store_texts(origin=origin, name=name, contacts=contacts).items():
        (out / "store" / file).write_text(text, encoding="utf-8")
    return Build(
        version=version,
        gecko_id=gecko_id,
        chromium=folders["chromium"],
        firefox=folders["firefox"],
        chromium_zip=out / "chromium.zip",
        firefox_zip=out / "firefox.zip",
        store=out / "store",
    )


def collector_origin(address: str) -> str:
    """The origin as a browser writes it. Refuses an address that would send browsing in the clear."""
    remedy = "Give one such as https://study.example.org."
    try:
        parts = urlsplit(address.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise BuildError(f"The collector's address, {address!r}, cannot be read. {remedy}") from None
    if parts.scheme not in _DEFAULT_PORTS or not host or " " in host:
        raise BuildError(f"The collector's address, {address!r}, is not a web address. {remedy}")
    if parts.path.strip("/") or parts.query or parts.fragment or parts.username is not None:
        raise BuildError(f"The collector's address, {address!r}, must end after its host or port. {remedy}")
    if parts.scheme == "http" and not _is_loopback(host):
        raise BuildError(f"{address} would receive browsing unencrypted. Use an https:// address.")
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _version_at(moment: datetime) -> str:
    return (
        f"{moment.year}.{moment.month * 100 + moment.day}.{moment.hour * 100 + moment.minute}.{moment.second}"
    )
