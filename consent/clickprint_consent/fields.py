"""The kinds of value in ``study.toml``, each accepted as people type it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from difflib import get_close_matches
from typing import Any
from urllib.parse import quote

import idna
from marshmallow import Schema, ValidationError, fields, pre_load

LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})?")

SHARED_KINDS = ("totals", "measures", "visits")
"""The kinds of data that an outside recipient can get. Each allows those before it."""

Translated = str | Mapping[str, str]


class Text(fields.String):
    """Text that is not blank, without the space around it."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if not isinstance(value, str):
            raise ValidationError("Must be text in double quotes.")
        if not value.strip():
            raise ValidationError("Must not be empty.")
        return unicodedata.normalize("NFC", value.strip())


class Word(Text):
    """One of a few words, in any case."""

    def __init__(self, words: Sequence[str], *, hint: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.words, self.hint = words, hint

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        word = super()._deserialize(value, *args, **kwargs).lower()
        if word not in self.words:
            raise ValidationError(f"{value!r} is not one of {', '.join(self.words)}{self.hint}.")
        return word


class Site(Text):
    """A site as people type it. It is stored as the lower-case ASCII host, without ``www.``."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        typed = super()._deserialize(value, *args, **kwargs)
        host = re.sub(r"^(https?://)?(\*?\.|www\.)?|\.?/?$", "", typed.lower())
        try:
            return idna.encode(host, uts46=True).decode()
        except idna.IDNAError:
            raise ValidationError(
                f"{typed!r} is not a site; write each host by itself and with no path, as in example.com."
            ) from None


class RuleSite(Site):
    """A site, or ``name.*`` for that name in every country."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        name = value.strip().rstrip("/") if isinstance(value, str) else ""
        if name.endswith(".*"):
            return super()._deserialize(name.removesuffix(".*"), *args, **kwargs) + ".*"
        return super()._deserialize(value, *args, **kwargs)


class Subdomain(fields.String):
    """What stands in front of a site, such as ``www``. It is empty for the site itself."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        name = super()._deserialize(value, *args, **kwargs).strip().strip(".").lower()
        if not re.fullmatch(r"([a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*)?", name):
            raise ValidationError(f'{value!r} is not a subdomain; write "www", or "" for the site itself.')
        return name


class PathStart(Text):
    """The start of a path. It is stored as browsers write it, with a first slash and no last one."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        typed = super()._deserialize(value, *args, **kwargs)
        path = re.sub(r"(?<=\w)/\*$", "", typed).strip("/")
        if re.search(r"[?#*;\s\\]|//", path):
            raise ValidationError(
                f'{typed!r} is not a path; write one such as "/search", which covers all that is below it.'
            )
        return "/" + quote(path, safe="%/!$&'()+,:=@[]|")


class Day(fields.Date):
    """A date with the year first, in quotes or not. Any other order could be read in two ways."""

    def _deserialize(self, value: Any, *_args: Any, **_kwargs: Any) -> date:
        if isinstance(value, date):
            return value.date() if isinstance(value, datetime) else value
        try:
            return datetime.strptime(re.sub("[./]", "-", str(value).strip()), "%Y-%m-%d").date()
        except ValueError:
            raise ValidationError(f"Write {value} as year-month-day, such as 2030-12-31.") from None


class Whole(fields.Integer):
    """A whole number, in quotes or not. A fraction is refused, never rounded."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> int:
        if isinstance(value, bool) or not re.fullmatch(r"\s*\d{1,9}\s*", str(value).removesuffix(".0")):
            raise ValidationError(f"Must be a whole number with no unit or separator, not {value!r}.")
        return int(float(value))


class Localised(fields.Field[Translated]):
    """One text for every language, or a table of them: ``{ en = "Yes", de = "Ja" }``."""

    def _deserialize(self, value: Any, *_args: Any, **_kwargs: Any) -> Translated:
        if not isinstance(value, Mapping):
            return str(Text().deserialize(value))
        if not value or not all(LANGUAGE.fullmatch(language.lower()) for language in value):
            raise ValidationError('Give text, or text by language, as in { en = "Yes", de = "Ja" }.')
        return {language.lower(): str(Text().deserialize(text)) for language, text in value.items()}


def localised(value: Translated, language: str) -> str:
    """The text for a language: its own, else the English, else the first."""
    if isinstance(value, str):
        return value
    return value.get(language) or value.get("en") or next(iter(value.values()))


class _Several(fields.List[Any]):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> list[Any]:
        # One value without its brackets, or [table] for [[table]], can mean only one thing.
        return super()._deserialize(value if isinstance(value, list) else [value], *args, **kwargs)


def list_of(field: fields.Field[Any], **options: Any) -> fields.List[Any]:
    """A list that is empty unless given, or as ``options`` say."""
    return _Several(field, **(options or {"load_default": list}))


class Table(Schema):
    """A table that answers a misspelt key with the nearest right one."""

    error_messages = {"type": "Must be a table, under a [heading] of its own."}  # noqa: RUF012

    @pre_load
    def _name_misspellings(self, table: Any, **_: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in self.fields:
                nearest = get_close_matches(key.lower(), self.fields, n=1)
                remedy = f"did you mean {nearest[0]}?" if nearest else f"use {', '.join(self.fields)}."
                raise ValidationError(f"Not a setting here; {remedy}", key)
        return table
