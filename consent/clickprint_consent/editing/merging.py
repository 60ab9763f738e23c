"""Telling what one editor changed on a page from what was saved since the page was drawn."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import unified_diff

from clickprint_consent.editing.inputs import Typed


@dataclass(frozen=True)
class Merge:
    typed: dict[str, str]
    """What is saved now, with the editor's own changes laid over it."""
    overtaken: dict[str, str]
    """Each input that somebody else has changed meanwhile, with its text now."""


def fingerprints(shown: Typed) -> dict[str, str]:
    """What a page carries, to be compared when it is sent."""
    return {name: hashlib.sha256(text.encode()).hexdigest()[:12] for name, text in shown.items()}


def is_under(name: str, scope: Iterable[str]) -> bool:
    return any(f"{name}.".startswith(f"{outer}.") for outer in scope)


def merge(seen: Mapping[str, str], sent: Typed, saved: Typed) -> Merge:
    """``seen`` are the fingerprints of what was saved when the page was drawn."""
    now = fingerprints(saved)
    own = {name for name, mark in fingerprints(sent).items() if mark != seen.get(name)}
    # A row that this editor has worked on stays whole, even if somebody else has removed it.
    rows = {row for name in own if (row := _outermost(name, sent)) not in saved}
    kept = {name: text for name, text in sent.items() if name in own or _outermost(name, sent) in rows}
    overtaken = {
        name: saved.get(name, "")
        for name in {**now, **seen}
        if now.get(name) != seen.get(name) and sent.get(name) != saved.get(name, "")
    }
    return Merge({**saved, **kept}, overtaken)


def differing_lines(saved: str, typed: str) -> list[str]:
    """The lines that saving would take out, after a minus, and those that it would put in, after a plus."""
    lines = list(unified_diff(saved.split("\n"), typed.split("\n"), n=0))
    return [line for line in lines[2:] if line[0] in "+-" and line[1:].strip()]


def _outermost(name: str, inputs: Typed) -> str:
    """The input of the row that an input is in, or else that input itself."""
    parts = name.split(".")
    return next(outer for end in range(len(parts)) if (outer := ".".join(parts[: end + 1])) in inputs)
