"""The language of a page. The catalogues are ``translations/<language>.po``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from babel.messages.pofile import read_po
from flask import has_request_context, request, session

LANGUAGES = {"en": "English", "de": "Deutsch"}


def choose_language(offered: Sequence[str]) -> str:
    """The visitor's own choice if it is on offer, else their browser's, else English or the first."""
    fallback = "en" if "en" in offered else offered[0]
    if not has_request_context():
        return fallback
    chosen = request.args.get("lang") or session.get("language")
    return str(chosen) if chosen in offered else request.accept_languages.best_match(offered, fallback)


def in_console() -> bool:
    return has_request_context() and request.path.startswith("/console")


def current_language() -> str:
    """The participant's language. The console is in English."""
    if not has_request_context():
        return "en"
    if "clickprint.language" not in request.environ:
        request.environ["clickprint.language"] = "en" if in_console() else choose_language(list(LANGUAGES))
    return str(request.environ["clickprint.language"])


@contextmanager
def speaking(language: str) -> Iterator[str]:
    """Draw a part of a page as a speaker of this language gets it, and give the language of its words."""
    before = current_language()
    request.environ["clickprint.language"] = language if language in LANGUAGES else "en"
    try:
        yield current_language()
    finally:
        request.environ["clickprint.language"] = before


def keep_choice() -> None:
    if request.args.get("lang") in LANGUAGES:
        session["language"] = request.args["lang"]


@cache
def _catalogue(language: str) -> dict[str, str]:
    messages: dict[str, str] = {}
    for path in Path(__file__).parent.glob(f"translations/{language}.po"):
        with path.open("rb") as file:
            for message in read_po(file):
                if message.pluralizable:
                    messages.update(zip(message.id, message.string or (), strict=False))
                elif message.id:
                    messages[str(message.id)] = str(message.string)
    return messages


def phrases(language: str) -> dict[str, str]:
    """Every message that participants can get, with its words in this language or else in English."""
    messages = {message for known in LANGUAGES for message in _catalogue(known)}
    return {message: _catalogue(language).get(message) or message for message in messages}


def gettext(message: str) -> str:
    return _catalogue(current_language()).get(message) or message


def ngettext(singular: str, plural: str, count: int) -> str:
    return gettext(singular if count == 1 else plural)


_ = gettext
