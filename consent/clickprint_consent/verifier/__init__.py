"""The verifier that runs in a browser, as one script for the board's packet.

Its source is the JavaScript modules in this folder, and its markup is ``record/verifier.html``.
"""

import hashlib
import re
from base64 import b64encode
from functools import cache
from importlib.resources import files

from markupsafe import Markup

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


@cache
def script() -> Markup:
    """The modules in one, each after those that it imports. They share a scope, so no two share a name."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = files(__name__).joinpath(name).read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                add(imported)
            sources[name] = _IMPORT.sub("", source)

    add("page.js")
    return Markup("".join(f"\n// {name}\n{source}" for name, source in sources.items()))


def content_security_policy() -> str:
    """For the page that holds the `script`: no other script runs, and nothing is loaded or sent."""
    digest = b64encode(hashlib.sha256(script().encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "base-uri 'none'; form-action 'none'"
    )
