"""What each editing page shows of a study's files, and which files change by what is typed into it."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from typing import Protocol

from clickprint_consent.editing.inputs import InputError, Typed, checked, tidied
from clickprint_consent.editing.languages import wording_schema
from clickprint_consent.editing.merging import is_under
from clickprint_consent.editing.sheet import Sheet
from clickprint_consent.errors import ConsentError
from clickprint_consent.study_file import STUDY_FILE
from clickprint_consent.study_schema import study_schema
from clickprint_consent.wording import shipped_phrases

Files = Mapping[str, bytes]
"""A study's own files, by their names in lower case."""

_MOST_REPAIRED_BYTES = 100_000


class Editor(Protocol):
    def shown(self) -> dict[str, str]:
        """The text of each input, as the files are."""

    def changes(self) -> dict[str, bytes]:
        """The files with what was typed. Raises `InputError`."""

    def placed(self, error: ConsentError) -> InputError:
        """A refusal of the changed files, at the input that caused it."""

    def title(self, name: str) -> str:
        """An input's name in words."""


class SettingsEditor:
    """The settings under the names in ``scope``."""

    def __init__(self, scope: Sequence[str], files: Files, typed: Typed) -> None:
        self.scope, self._file = scope, files[STUDY_FILE]
        self.sheet = Sheet(text_of(self._file), study_schema(), typed)

    def shown(self) -> dict[str, str]:
        return {name: text for name, text in self.sheet.shown().items() if is_under(name, self.scope)}

    def changes(self) -> dict[str, bytes]:
        return {STUDY_FILE: _encoded(self.sheet.changed_text(), self._file)}

    def placed(self, error: ConsentError) -> InputError:
        return self.sheet.error([(error.place, str(error))])

    def title(self, name: str) -> str:
        return self.sheet.title(name)


class FormEditor:
    """One language's form in the input ``text``, and its phrases if the study has to supply them."""

    def __init__(self, language: str, files: Files, typed: Typed) -> None:
        self.language, self._files, self._typed = language, files, typed
        self.form, self.wording = f"consent.{language}.md", f"wording.{language}.toml"
        self.sheet = Sheet(text_of(files.get(self.wording, b"")), wording_schema(), typed)
        self.has_phrases = self.wording in files or not shipped_phrases(language)

    def shown(self) -> dict[str, str]:
        phrases = self.sheet.shown() if self.has_phrases else {}
        return {"text": tidied(text_of(self._files.get(self.form, b""))), **phrases}

    def changes(self) -> dict[str, bytes]:
        if not self._typed["text"]:
            raise InputError({"text": "The form cannot be empty."})
        changed = {self.form: _retyped(self._files.get(self.form, b""), "text", self._typed["text"])}
        if self.has_phrases:
            changed[self.wording] = _encoded(self.sheet.changed_text(), self._files.get(self.wording, b""))
        return changed

    def placed(self, error: ConsentError) -> InputError:
        return (
            self.sheet.error([(error.place, str(error))]) if error.place else InputError({"text": str(error)})
        )

    def title(self, name: str) -> str:
        return "The form" if name == "text" else self.sheet.title(name)


class TextEditor:
    """Each file as plain text, for files that cannot be read. One that is no plain text shows as empty."""

    def __init__(self, files: Files, typed: Typed) -> None:
        self._files, self._typed = {STUDY_FILE: b"", **files}, typed

    def shown(self) -> dict[str, str]:
        return {name: _plain_text(content) for name, content in self._files.items()}

    def changes(self) -> dict[str, bytes]:
        return {
            name: _retyped(self._files[name] if shown else b"", name, self._typed[name])
            for name, shown in self.shown().items()
            if self._typed[name] != shown
        }

    def placed(self, error: ConsentError) -> InputError:
        return InputError({self.file_named_in(str(error)): str(error)})

    def file_named_in(self, message: str) -> str:
        named = re.search(r"(?:consent|wording)\.[\w-]+\.\w+|study\.toml", message.lower())
        return named[0] if named and named[0] in self._files else STUDY_FILE

    def line_named_in(self, message: str) -> str:
        number = re.search(r"\bline (\d+)", message)
        text = self._files[self.file_named_in(message)].decode(errors="replace")
        return "".join(text.split("\n")[int(number[1]) - 1 :][:1]).strip()[:200] if number else ""

    def title(self, name: str) -> str:
        return name


def text_of(content: bytes) -> str:
    """A file's text, with the line breaks that it has, as far as TOML allows them."""
    return re.sub(r"\r(?!\n)", "\n", content.decode("utf-8-sig"))


def _plain_text(content: bytes) -> str:
    try:
        return checked("", tidied(text_of(content))) if len(content) <= _MOST_REPAIRED_BYTES else ""
    except ValueError:
        return ""


def _encoded(text: str, before: bytes) -> bytes:
    if text == text_of(before):
        return before
    return (BOM_UTF8 if before.startswith(BOM_UTF8) else b"") + text.encode()


def _retyped(before: bytes, name: str, typed: str) -> bytes:
    """A file with another text, and the line breaks and the space around it that it had."""
    old = text_of(before)
    if typed == tidied(old):
        return before
    start, body, end = old.partition(old.strip()) if old.strip() else ("", "", "\n")
    text = checked(name, typed).replace("\n", "\r\n" if "\r\n" in body + end else "\n")
    return _encoded(start + text + end, before)
