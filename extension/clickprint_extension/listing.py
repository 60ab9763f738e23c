"""The texts that the stores ask for. They cover all that any study can record."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from . import manifest

_TEXTS = ("listing.md", "privacy-policy.md", "permissions.md")


def write_listing(folder: Path, *, origin: str, name: str, contacts: Sequence[str]) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "store"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    folder.mkdir(parents=True, exist_ok=True)
    facts = {"origin": origin, "name": manifest.store_name(name), "contacts": contacts, "manifest": manifest}
    for file in _TEXTS:
        (folder / file).write_text(templates.get_template(f"{file}.jinja").render(facts), encoding="utf-8")
