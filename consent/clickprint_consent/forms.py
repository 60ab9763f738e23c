"""A consent form's Markdown: showing it, and checking that it is complete."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from babel import Locale, UnknownLocaleError
from markdown_it import MarkdownIt

from clickprint_consent.study_file import STUDY_FILE, StudyFile
from clickprint_consent.terms import FIELD, recipient_groups
from clickprint_consent.wording import Wording

SECTIONS = {
    "key-information": r"key information|summary|in short|wichtigste|zusammenfassung|überblick",
    "procedures": r"procedure|what (will )?happens?|purpose|ablauf|zweck",
    "recording": r"record|collect|aufzeichn|erheb",
    "risks": r"risk|risik",
    "benefits": r"benefit|nutzen|vorteil",
    "voluntary": r"voluntary|alternative|freiwillig",
    "confidentiality": r"confidential|privacy|vertraulich|datenschutz",
    "recipients": r"recipient|receive|shar(e|ing)|empfänger|erhält|weitergabe",
    "retention": r"retention|we keep|aufbewahr|speicherdauer",
    "withdrawal": r"withdraw|stop|widerruf|aufhören",
    "rights": r"rights|rechte",
    "contacts": r"contact|kontakt",
}
"""What a form must cover, with the English and German words by which a heading is recognised."""

GENERATED = ("what_we_record", "ends", "recipients", "retention")
"""Fields that a form must use, because they state what the collector enforces."""

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_TAG = re.compile(r"[ \t]*\{#([a-z-]+)\}")
_PLACEHOLDER = re.compile(r"\[\[[^\]]*\]\]|\b(?:TODO|TBD|XXX+)\b")
_BROKEN_FIELD = re.compile(r"\{\{[^\n}]*\}*")


@lru_cache(maxsize=64)
def form_html(markdown: str) -> str:
    """A form as HTML. Markup in it stays text, and it loads nothing."""
    return str(_MARKDOWN.render(_TAG.sub("", markdown)))


def language_name(code: str) -> str:
    """A language as its speakers call it."""
    try:
        return Locale.parse(code, sep="-").display_name or code
    except (UnknownLocaleError, ValueError):
        return code


class Gap(NamedTuple):
    """Something that keeps a study's files from being approved."""

    file: str
    problem: str
    place: tuple[str | int, ...] = ()
    """In the study file, the keys and list indices that lead to it."""


def shortcomings(study: StudyFile) -> list[str]:
    """The gaps, one sentence each."""
    return [f"{gap.file}: {gap.problem}" for gap in gaps(study)]


def gaps(study: StudyFile) -> list[Gap]:
    found = list(_settings_gaps(study.settings, (), list(study.forms)))
    for language, form in study.forms.items():
        found += (Gap(f"consent.{language}.md", problem) for problem in _form_shortcomings(form))
        for name in FIELD.findall(form):
            if study.settings["form"].get(name, "") is None:
                found.append(Gap(STUDY_FILE, f"set form.{name}, which the form uses.", ("form", name)))
        own = study.wordings.get(language, {})
        words = Wording(language, own)
        lacking = [name for name, phrase in own.items() if _PLACEHOLDER.search(str(phrase))]
        lacking += (f"gets_{group['gets']}" for group in recipient_groups(study) if not words.gets(group))
        if lacking:
            more = f" and {len(lacking) - 1} more phrases" if lacking[1:] else ""
            found.append(Gap(f"wording.{language}.toml", f"translate {lacking[0]}{more}."))
    return list(dict.fromkeys(found))


def _settings_gaps(value: Any, place: tuple[str | int, ...], languages: list[str]) -> Iterator[Gap]:
    path = ".".join(str(key + 1) if isinstance(key, int) else key for key in place)
    if isinstance(value, str):
        yield from (
            Gap(STUDY_FILE, f"fill in {path}: {prompt}", place) for prompt in _PLACEHOLDER.findall(value)
        )
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _settings_gaps(inner, (*place, index), languages)
    elif isinstance(value, dict):
        if not value.keys().isdisjoint(languages):
            lacking = (code for code in languages if code not in value)
            yield from (Gap(STUDY_FILE, f"give {path} in {code} too.", place) for code in lacking)
        for name, inner in value.items():
            yield from _settings_gaps(inner, (*place, name), languages)


def _form_shortcomings(form: str) -> Iterator[str]:
    for prompt in _PLACEHOLDER.findall(form) + _BROKEN_FIELD.findall(FIELD.sub("", form)):
        yield f"replace {' '.join(prompt.split())}"
    headings = list(_headings_with_text(form))
    for name in SECTIONS:
        if not any(_is_about(heading, name) for heading in headings):
            yield f"add a section on {name}, or end the heading of the one that covers it with {{#{name}}}"
    first = [_is_about(heading, "key-information") for heading in headings]
    if any(first) and not first[0]:
        yield "move the key information to the top."
    for name in GENERATED:
        if name not in FIELD.findall(form):
            yield f"add {{{{ {name} }}}}, which is written from {STUDY_FILE}."


def _headings_with_text(form: str) -> Iterator[str]:
    """The headings that have something under them. A title above the first section is none."""
    tokens = _MARKDOWN.parse(form)
    starts = [index for index, token in enumerate(tokens) if token.type == "heading_open"]
    is_title = bool(starts) and [tokens[index].tag for index in starts].count("h1") == 1
    for start, end in pairwise([*starts, len(tokens)]):
        # A heading is three tokens: its opening, its text and its closing.
        has_subsection = end < len(tokens) and tokens[end].tag > tokens[start].tag
        if (end > start + 3 or has_subsection) and not (is_title and tokens[start].tag == "h1"):
            yield tokens[start + 1].content


def _is_about(heading: str, section: str) -> bool:
    return section in _TAG.findall(heading) or bool(re.search(SECTIONS[section], heading, re.IGNORECASE))
