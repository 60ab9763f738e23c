"""The files of a language: its form, and its phrases where none ship with Clickprint."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from functools import cache, partial

from babel import Locale, localedata
from marshmallow import INCLUDE, Schema, ValidationError, fields

from clickprint_consent.descriptions import about
from clickprint_consent.forms import language_name
from clickprint_consent.starters import starter_forms
from clickprint_consent.toml_text import toml_line
from clickprint_consent.wording import shipped_phrases, slots


class _Phrase(fields.String):
    def _deserialize(self, value: object, *_args: object, **_kwargs: object) -> str:
        return str(value)


def _has_the_slots(english: str, phrase: str) -> None:
    if phrase and slots(phrase) != slots(english):
        wanted = ", ".join(f"{{{slot}}}" for slot in sorted(slots(english))) or "nothing"
        raise ValidationError(f"Keep the words in braces as they are in English: {wanted}.")


@cache
def wording_schema() -> Schema:
    """What ``wording.LANGUAGE.toml`` holds. Each phrase is labelled with its English."""
    phrases: dict[str, fields.Field[str]] = {
        name: about(_Phrase(validate=partial(_has_the_slots, english)), english, "", long=len(english) > 40)
        for name, english in shipped_phrases("en").items()
    }
    return Schema.from_dict(phrases)(unknown=INCLUDE)


@cache
def known_languages() -> dict[str, str]:
    """The English name of each language that has a two-letter code, in the order of the names."""
    names = {str(code): str(name) for code, name in Locale("en").languages.items()}
    codes = (code for code in names if len(code) == 2 and localedata.exists(code))
    return {code: names[code] for code in sorted(codes, key=names.__getitem__)}


def lacking_files(language: str, files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """The names and first contents of those that are not among ``files``. Prompts mark what to translate."""
    form, wording, starters = f"consent.{language}.md", f"wording.{language}.toml", starter_forms()
    if form not in files:
        english = files.get("consent.en.md", starters["consent.en.md"]).removeprefix(BOM_UTF8)
        prompt = f"[[Translate this form into {language_name(language)}, and take this line out]]\n\n"
        yield form, starters.get(f"consent.{language.partition('-')[0]}.md", prompt.encode() + english)
    if wording not in files and not shipped_phrases(language):
        lines = (toml_line((name,), f"[[{phrase}]]") + "\n" for name, phrase in shipped_phrases("en").items())
        yield wording, "".join(lines).encode()
