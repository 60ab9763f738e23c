"""One setting as the inputs of a page: the text that they show, and the value of what is typed."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any

import tomlkit
from marshmallow import ValidationError, fields

from clickprint_consent.descriptions import About, Effect, default_of
from clickprint_consent.fields import Localised, Site, Subdomain, Word
from clickprint_consent.sections.arms import ArmName

Typed = Mapping[str, str]
"""The text in each input, by its name. Several ticks or items are one to a line."""

SITE_ITSELF = "(itself)"
"""The empty subdomain, which an empty line could not show."""
NOTHING = "(none)"
"""The empty list, where leaving a list out means something else."""

_PROMPT = re.compile(r"(https://example\.org/)?\[\[[^\]]*\]\]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


class InputError(ValueError):
    """What is wrong with the typed values, by the name of each setting. The empty name is for the rest."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = dict(problems)


def tidied(text: str) -> str:
    """Text as it comes back from a browser's input, whatever line breaks and outer space it had."""
    return re.sub(r"\r\n?|[\v\f]", "\n", text).strip()


def checked(name: str, text: str) -> str:
    if _CONTROL.search(text):
        raise InputError({name: "This has an invisible control character. Type it in again."})
    return text


class Setting:
    """A value that is not a table. ``written`` is what the file has for it, or None."""

    shape = "setting"

    def __init__(
        self,
        name: str,
        field: fields.Field[Any],
        about: About,
        effect: Effect | None,
        written: Any,
        settings: Mapping[str, Any],
    ) -> None:
        self.name, self.field, self.about, self.effect, self.written = name, field, about, effect, written
        self.key = name.rpartition(".")[2]
        self.is_list = isinstance(field, fields.List)
        self._item = field.inner if isinstance(field, fields.List) else field
        self._settings, self._default = settings, default_of(field)
        value = self._default if written is None else written
        self._items = value if isinstance(value, list) else [] if value is None else [value]

    @cached_property
    def options(self) -> dict[str, str] | None:
        """What can be chosen, each with its meaning."""
        if isinstance(self._item, Word):
            return {word: self.about.options.get(word, word.capitalize()) for word in self._item.words}
        if isinstance(self._item, ArmName) and self.is_list:
            return {arm["name"]: arm["name"] for arm in self._settings["arms"]}
        return {"true": "Yes", "false": "No"} if isinstance(self._item, fields.Boolean) else None

    @property
    def can_be_unset(self) -> bool:
        return self._default is None and not self.field.required

    @property
    def _is_tick(self) -> bool:
        """Whether it is one box, which sends nothing for no."""
        return isinstance(self._item, fields.Boolean) and not self.can_be_unset

    @property
    def kind(self) -> str:
        if self.options is not None:
            return "ticks" if self.is_list else "tick" if self._is_tick else "choice"
        if self.is_list:
            return "lines"
        if self.about.long or any("\n" in text for text in self.shown.values()):
            return "long"
        if isinstance(self._item, fields.Date):
            return "date"
        return "number" if isinstance(self._item, fields.Number) else "text"

    @property
    def hint(self) -> str:
        """How to type a list."""
        if self.kind != "lines":
            return ""
        if isinstance(self._item, Subdomain):
            return f"One to a line, with {SITE_ITSELF} for the site itself."
        return f"One to a line, or {NOTHING}." if self.can_be_unset else "One to a line."

    @cached_property
    def languages(self) -> dict[str, str]:
        """Each input's name, with its language or none. A translation is shown even if it is not on offer."""
        if not isinstance(self._item, Localised):
            return {self.name: ""}
        translated = (code.lower() for item in self._items if isinstance(item, Mapping) for code in item)
        return {f"{self.name}.{code}": code for code in (*self._settings["form"]["languages"], *translated)}

    @cached_property
    def shown(self) -> dict[str, str]:
        """A prompt that is still to be replaced shows as an empty input."""
        if self.written == [] and self.can_be_unset:
            return {self.name: NOTHING}
        shown = {}
        for name, language in self.languages.items():
            texts = [self._text(item, language) for item in self._items]
            texts = [option for option in self.options if option in texts] if self.options else texts
            shown[name] = tidied("\n".join("" if _PROMPT.fullmatch(text) else text for text in texts))
        return shown

    def _text(self, item: Any, language: str) -> str:
        if isinstance(item, Mapping):
            return next((str(text) for code, text in item.items() if code.lower() == language), "")
        if self._is_text:
            return str(item) or (SITE_ITSELF if isinstance(self._item, Subdomain) else "")
        value = self._item.deserialize(item)
        return "" if self._is_tick and not value else str(value).lower().removesuffix(".0")

    @property
    def _is_text(self) -> bool:
        return isinstance(self._item, fields.String | Localised) and self.options is None

    def value(self, typed: Typed) -> Any:
        """What the file is to have. It is ``written`` itself unless an input has changed."""
        texts = {name: typed.get(name, text) for name, text in self.shown.items()}
        if texts == self.shown:
            return self.written
        given = {self.languages[name]: checked(self.name, text) for name, text in texts.items()}
        items = {language: self._split(text) for language, text in given.items() if text}
        # A translation that is not on offer must not stand in for a text that has been taken out.
        if not items or ("" not in items and items.keys().isdisjoint(self._settings["form"]["languages"])):
            return False if self._is_tick else [] if self._default is not None and self.is_list else None
        if self.is_list and self.can_be_unset and list(given.values()) == [NOTHING]:
            return []
        if len(set(map(len, items.values()))) > 1:
            raise InputError({self.name: "Give as many lines in each language."})
        values = [
            self._parsed(same[0]) if len(set(given.values())) == 1 else dict(zip(items, same, strict=True))
            for same in zip(*items.values(), strict=True)
        ]
        return values if self.is_list else values[0]

    def _split(self, text: str) -> Sequence[str]:
        if not self.is_list:
            return [text]
        # People paste lists of sites with all sorts of separators, none of which a site can hold.
        separator = r"[\s,;]" if isinstance(self._item, Site | Subdomain) else "\n"
        return [item.strip() for item in re.split(separator, text) if item.strip()]

    def _parsed(self, text: str) -> Any:
        """What is not a valid number, date or choice stays text, for the schema to refuse."""
        if isinstance(self._item, Subdomain) and text == SITE_ITSELF:
            return ""
        if not self._is_text:
            with suppress(ValidationError):
                value = self._item.deserialize(text)
                return tomlkit.value(f"{value:f}") if isinstance(value, Decimal) else value
        return text
