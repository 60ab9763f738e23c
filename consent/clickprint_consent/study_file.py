"""Reading a study's folder: ``study.toml``, and a consent form for each of its languages."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marshmallow import ValidationError

from clickprint_consent.errors import ConsentError

STUDY_FILE = "study.toml"
MAX_FILE_BYTES = 4 * 2**20

_TOML_HINTS = {
    r"[“”„‘’]": 'Use straight quotes ("); a word processor has curled these.',
    r"\xa0": "Type the spaces in that line again; one is a no-break space.",
    r"=\s*(True|False|TRUE|FALSE|[Yy]es|[Nn]o)\b": "Write true or false, in lower case.",
    r"=\s*\d+[./-]\d+[./-]\d+": "Write a date as year-month-day, such as 2030-12-31.",
    r"=\s*[^\s\"'\[{\d]": "Put text in double quotes.",
    r"\\": "Write a backslash twice.",
    r"^```": "Remove the lines of backticks.",
}


@dataclass(frozen=True)
class StudyFile:
    """A study as its folder describes it now. ``settings`` holds only JSON's types, defaults filled in."""

    slug: str
    settings: dict[str, Any]
    forms: dict[str, str]
    """Markdown, by language code."""
    wordings: dict[str, dict[str, Any]]
    """The study's own phrases for the generated parts of a form, for the languages that have any."""


def read_study(folder: Path) -> StudyFile:
    # Imported here, so that verifying a bundle does not load the schemas.
    from clickprint_consent.study_schema import study_schema

    present = {plain_name(file.name): file for file in folder.iterdir()}
    path, schema = _find(folder, present, STUDY_FILE, "put it back"), study_schema()
    try:
        settings = schema.dump(schema.load(read_toml(path)))
    except ValidationError as error:
        raise ConsentError(f"{path}: {' '.join(problems(error.messages))}") from None
    forms, wordings = {}, {}
    for language in settings["form"]["languages"]:
        form = _find(
            folder, present, f"consent.{language}.md", f"add it, or take {language} out of form.languages"
        )
        forms[language] = unicodedata.normalize("NFC", _text(form)).strip() + "\n"
        if wording := present.get(f"wording.{language}.toml"):
            wordings[language] = read_toml(wording)
    return StudyFile(folder.name, settings, forms, wordings)


def plain_name(name: str) -> str:
    """A file's name as it is looked for, however it is spelt."""
    return name.lower().replace("_", "-")


def is_study_file(name: str) -> bool:
    return bool(re.fullmatch(r"study\.toml|consent\.[\w-]+\.md|wording\.[\w-]+\.toml", plain_name(name)))


def study_folders(parent: Path) -> list[Path]:
    """Those with any of a study's files, so that one whose main file is misnamed is not passed over."""
    named = (path for path in parent.glob("*/*") if path.name.lower().startswith(("study.", "consent.")))
    return sorted({path.parent for path in named})


def _find(folder: Path, present: Mapping[str, Path], name: str, remedy: str) -> Path:
    if name in present:
        return present[name]
    # Windows adds this ending, and then hides it.
    if misnamed := present.get(f"{name}.txt"):
        remedy = f"take the .txt off {misnamed.name}"
    raise ConsentError(f"{folder} has no {name}; {remedy}.")


def problems(messages: Any, path: str = "") -> Iterator[str]:
    """Flatten marshmallow's messages into sentences that each name their field."""
    if isinstance(messages, Mapping):
        for name, inner in messages.items():
            yield from problems(inner, path if name == "_schema" else f"{path}.{name}".lstrip("."))
    else:
        yield f"{path}: {' '.join(messages)}".removeprefix(": ")


def read_toml(path: Path) -> dict[str, Any]:
    """Read a file that a person wrote, and answer a mistake in it with its line and a remedy."""
    text = _text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        hint = next((hint for pattern, hint in _TOML_HINTS.items() if re.search(pattern, line)), "")
        if re.match("Cannot (overwrite|declare)", str(error)):
            hint = "That setting or heading is there twice; keep one."
        raise ConsentError(f"{path} is not valid TOML: {error}. {hint}".strip()) from None


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ConsentError(f"{path} is over {MAX_FILE_BYTES // 2**20} MiB; it should be plain text.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConsentError(f"{path} is not in UTF-8; save it again with that encoding.") from None
    if control := re.search(r"[\x00-\x08\x0e-\x1f]", text):
        line = text.count("\n", 0, control.start()) + 1
        raise ConsentError(f"{path} has a control character in line {line}; save it as plain UTF-8 text.")
    return text
