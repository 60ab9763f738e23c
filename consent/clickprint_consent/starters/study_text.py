"""Writing a new ``study.toml`` from the schema, with each setting's reason as its comment."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from marshmallow import Schema, fields

from clickprint_consent.descriptions import About, about_of, default_of, table_of
from clickprint_consent.study_schema import study_schema
from clickprint_consent.toml_text import Place, toml_heading, toml_line

_PREAMBLE = """\
# A study. The console's Settings tab edits this file, and so can you. Replace each [[prompt]].
# Once a version is active, a change to the form, the end, the capture, the retention or the recipients takes
# effect only as an approved amendment. A text can be given by language, as in { en = "Yes", de = "Ja" }.
"""


def study_text(given: Mapping[str, Any]) -> str:
    """The file of a new study, with the ``given`` values in place of those that it would start with."""
    return _PREAMBLE + "".join(f"{line}\n" for line in _settings((), study_schema(), given))


def _settings(place: Place, schema: Schema, given: Mapping[str, Any]) -> Iterator[str]:
    for name, setting in schema.fields.items():
        about, inner = about_of(setting), table_of(setting)
        value = given.get(name, about.start)
        is_example = value is None and about.example is not None
        if inner:
            yield from ("", *_comment(about))
            for number, (where, table) in enumerate(_tables((*place, name), setting, value or about.example)):
                if is_example or number:
                    yield from _bare(where, inner, table, "# " if is_example else "")
                else:
                    yield from (toml_heading(where), *_settings(where, inner, table))
        elif is_example:
            yield from (*_comment(about), *_commented(toml_line((name,), about.example)))
        elif (value := default_of(setting) if value is None else value) is not None:
            yield from (*_comment(about), toml_line((name,), value))


def _tables(place: Place, setting: fields.Field[Any], value: Any) -> list[tuple[Place, Mapping[str, Any]]]:
    if isinstance(setting, fields.Nested):
        return [(place, value or {})]
    keyed = value.items() if isinstance(value, Mapping) else enumerate(value or ())
    return [((*place, key), table) for key, table in keyed]


def _bare(place: Place, schema: Schema, table: Mapping[str, Any], prefix: str) -> Iterator[str]:
    """An example, with each reason at the end of its line, or a further table of a list, with none."""
    yield prefix + toml_heading(place) if prefix else f"\n{toml_heading(place)}"
    for name, value in table.items():
        reason = f"   # {about_of(schema.fields[name]).reason}" if prefix else ""
        yield prefix + toml_line((name,), value) + reason


def _comment(about: About) -> Iterator[str]:
    yield from _commented(textwrap.fill(f"{about.label}. {about.reason}", 108, break_on_hyphens=False))
    width = max(map(len, about.options), default=0)
    yield from (f"#   {word:<{width}}  {meaning}" for word, meaning in about.options.items())


def _commented(text: str) -> list[str]:
    return [f"# {line}" for line in text.split("\n")]
