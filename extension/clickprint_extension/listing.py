"""The texts that the stores ask for. They cover all that any study can record."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from . import manifest

_TEXTS = ("listing.md", "privacy-policy.md", "permissions.md")


def store_texts(*, origin: str, name: str, contacts: Sequence[str]) -> dict[str, str]:
    """Each text in Markdown, by the name of its file."""
    templates = Environment(
        loader=PackageLoader(__package__, "store"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    facts = {"origin": origin, "name": manifest.store_name(name), "contacts": contacts, "manifest": manifest}
    return {file: templates.get_template(f"{file}.jinja").render(facts) for file in _TEXTS}
