"""The layout and settings of a deployment folder."""

import os
import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import sqlalchemy as sa
from flask import current_app
from marshmallow import ValidationError, fields, validate

from clickprint.system import IS_POSIX, quoted
from clickprint_consent.fields import Table, Whole, Word
from clickprint_consent.study_file import problems, read_toml
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.files import replacing

SETTINGS_FILE = "settings.toml"
DEFAULT_PORT = 8000


class Origin(fields.Url):
    """A scheme and host with no path, spelt as a browser would spell it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(schemes={"http", "https"}, require_tld=False, **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        url = urlsplit(super()._deserialize(value, *args, **kwargs).strip().lower())
        if url.path.strip("/") or url.query or url.fragment or url.username:
            raise ValidationError("Give only the scheme and host, such as https://study.example.org.")
        return f"{url.scheme}://{url.netloc.removesuffix(':443' if url.scheme == 'https' else ':80')}"


def _usable_database(url: str) -> None:
    # The rest of the password would be taken for the host, and be shown in messages.
    if url.startswith("postgres") and url.partition("?")[0].count("@") > 1:
        raise ValidationError("Write each @ in the password as %40, or give the password in PGPASSWORD.")
    with suppress(sa.exc.ArgumentError, ValueError):
        if sa.make_url(url).drivername in ("postgres", "postgresql", "postgresql+psycopg", "sqlite"):
            return
    raise ValidationError("Give an address such as postgresql://clickprint@localhost/clickprint.")


_OWN_FOLDER = [
    validate.NoneOf(["", ".", "./"], error="Name a folder of its own, or remove the line."),
    # TOML reads "D:\backups\new" without complaint, as a backspace and a line break.
    validate.Regexp(r"[^\0-\x1f]*\Z", error="Write a backslash twice."),
]


class SettingsSchema(Table):
    public_url = Origin(load_default=None)
    proxies = Whole(load_default=None, validate=validate.Range(0, 5))
    database_url = fields.String(load_default=None, validate=_usable_database)
    keys_dir = fields.String(load_default="keys", validate=_OWN_FOLDER)
    key_backup_dir = fields.String(load_default=None, validate=_OWN_FOLDER)
    key_backup_days = Whole(load_default=7, validate=validate.Range(1, 90))
    backup_dir = fields.String(load_default=None, validate=_OWN_FOLDER)
    backup_days = Whole(load_default=14, validate=validate.Range(1, 3650))
    metrics_token = fields.String(load_default=None)
    log_level = Word(["info", "warning", "error"], load_default="warning")


@dataclass(frozen=True)
class Deployment:
    """A deployment folder. Each setting can be overridden by ``CLICKPRINT_<NAME>`` in the environment."""

    root: Path
    settings: dict[str, Any]

    @classmethod
    def open(cls, root: Path, **overrides: Any) -> Self:
        path = root / SETTINGS_FILE
        if not path.is_file():
            raise RefusedError(f"{root.resolve()} is not a deployment folder; {_where_to_look(root)}.")
        if IS_POSIX and os.geteuid() == 0 and (owner := root.stat().st_uid):  # noqa: TID251
            raise RefusedError(
                f"{root} belongs to user {owner}, whose collector could not read what root writes there; "
                f"run this as that user, with `sudo -u '#{owner}'`."
            )
        schema = SettingsSchema()
        environment = {name: os.environ.get(f"CLICKPRINT_{name.upper()}") for name in schema.fields}
        sources = {
            str(path): read_toml(path),
            "CLICKPRINT_ settings in the environment": {name: v for name, v in environment.items() if v},
            "The command line": {name: value for name, value in overrides.items() if value},
        }
        for source, given in sources.items():
            if mistakes := schema.validate(given):
                raise RefusedError(f"{source}: {' '.join(problems(mistakes))}")
        return cls(root.resolve(), schema.load(ChainMap(*reversed(sources.values()))))

    @property
    def studies_dir(self) -> Path:
        return self.root / "studies"

    @property
    def settings_path(self) -> Path:
        return self.root / SETTINGS_FILE

    @cached_property
    def write_lock(self) -> Path:
        return self.root / "write.lock"

    @property
    def keys_dir(self) -> Path:
        return self._folder(self.settings["keys_dir"])

    @property
    def key_backup_dir(self) -> Path:
        return self._folder(self.settings["key_backup_dir"] or f"../{self.root.name}-key-backup")

    @property
    def backup_dir(self) -> Path | None:
        return self._folder(self.settings["backup_dir"]) if self.settings["backup_dir"] else None

    @property
    def database_url(self) -> sa.URL:
        if not self.settings["database_url"]:
            return sa.URL.create("sqlite", database=str(self.root / "clickprint.sqlite"))
        url = sa.make_url(self.settings["database_url"])
        if url.drivername == "sqlite":
            return url.set(database=str(self.root / (url.database or "")))
        return url.set(drivername="postgresql+psycopg")

    @property
    def database_name(self) -> str:
        """Where the database is, without its password."""
        url = self.database_url
        return str(url.database if url.drivername == "sqlite" else url.set(drivername="postgresql", query={}))

    @property
    def public_url(self) -> str | None:
        url: str | None = self.settings["public_url"]
        return url

    @property
    def proxies(self) -> int:
        """How many proxies' word is taken for a request's address. The collector itself speaks no HTTPS."""
        given: int | None = self.settings["proxies"]
        return int((self.public_url or "").startswith("https:")) if given is None else given

    @property
    def origin(self) -> str:
        """Where participants reach the collector: ``public_url``, or else where it was last served."""
        if self.public_url:
            return self.public_url
        served = self.root / "address"
        return served.read_text("utf-8").strip() if served.is_file() else f"http://127.0.0.1:{DEFAULT_PORT}"

    def remember_origin(self, origin: str) -> None:
        with replacing(self.root / "address") as file:
            file.write(f"{origin}\n".encode())

    def _folder(self, setting: str) -> Path:
        return (self.root / Path(setting).expanduser()).resolve()


def _where_to_look(root: Path) -> str:
    nearby = [*root.resolve().parents, *sorted(root.glob("*/"))]
    found = next((folder for folder in nearby if os.access(folder / SETTINGS_FILE, os.F_OK)), None)
    if found:
        return f"try --dir {quoted(found)}"
    return "give --dir with the folder that `clickprint init` made, or make one with that command"


def write_settings(root: Path, **settings: Any) -> None:
    """Change these settings in a folder's file, which starts as the commented starter. None removes one."""
    import tomlkit

    path = root / SETTINGS_FILE
    source = path if path.exists() else files(__package__).joinpath(SETTINGS_FILE)
    text = source.read_text(encoding="utf-8-sig")
    for name, value in settings.items():
        if value is not None and name not in tomlkit.parse(text):
            # In place of its commented example, which somebody would otherwise switch on as a second copy.
            text = re.sub(rf"(?m)^# {name} =.*", f'{name} = ""', text, count=1)
    document = tomlkit.parse(text)
    for name, value in settings.items():
        if value is None:
            document.pop(name, None)
        else:
            document[name] = value
    with replacing(path) as file:
        file.write(tomlkit.dumps(document).encode())


def current_deployment() -> Deployment:
    deployment: Deployment = current_app.config["DEPLOYMENT"]
    return deployment


def app_memory() -> dict[str, Any]:
    """Where a service keeps what lasts only as long as this process's app."""
    return current_app.extensions
