"""Changing the data in a TOML text, and leaving all its comments and its other lines as they are.

tomlkit edits a value within its statement. Statements are added and removed here, because tomlkit counts the
comments above a heading as part of the table before it, and would move or drop them with that table.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

import tomlkit

Place = tuple[str | int, ...]
"""The keys and list indices that lead to a value."""

_LONG_LIST = 80
_STRING = r'"""(?:\\.|[^\\])*?"{3,5}' r"|'''.*?'{3,5}" r'|"(?:\\.|[^"\\])*"' r"|'[^']*'"
_TOKEN = re.compile(_STRING + r"|#[^\r\n]*|[][{}=\n]", re.DOTALL)
_COMMENTED_HEADING = re.compile(r"\s*#\s*\[+([\w.]+)\]")


class Row(dict[str, Any]):
    """A table of a list, with the index that it has in the text. A plain dictionary is a new one."""

    def __init__(self, values: Mapping[str, Any], index: int) -> None:
        super().__init__(values)
        self.index = index


@dataclass(frozen=True)
class _Statement:
    """A heading, a key with its value, or a line with neither."""

    text: str
    table: Place
    """The table that it begins, or that it stands in."""
    keys: tuple[str, ...] = ()
    is_heading: bool = False

    @property
    def place(self) -> Place:
        return (*self.table, *self.keys)

    def is_within(self, place: Place) -> bool:
        return bool(self.keys or self.is_heading) and self.place[: len(place)] == place


def rewritten(text: str, data: Mapping[str, Any]) -> str:
    """``text``, changed as little as it takes to hold ``data``. New lines end as its first line does."""
    before, document = tomllib.loads(text), _Document(text)
    document.change((), before, data)
    return text if before == data else document.text


def toml_value(value: Any) -> str:
    """A value as it stands after an equals sign. A long list of texts gets a line for each."""
    if isinstance(value, Mapping):
        pairs = ", ".join(toml_line((key,), inner) for key, inner in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        items = list(map(toml_value, value))
        is_long = sum(map(len, items)) > _LONG_LIST and isinstance(value[0], str)
        return "[\n    " + ",\n    ".join(items) + ",\n]" if is_long else f"[{', '.join(items)}]"
    return str(tomlkit.item(value).as_string())


def toml_line(keys: Place, value: Any) -> str:
    return f"{_dotted(keys)} = {toml_value(value)}"


def toml_heading(place: Place) -> str:
    return f"[[{_dotted(place)}]]" if isinstance(place[-1], int) else f"[{_dotted(place)}]"


def _dotted(place: Place) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in place if isinstance(key, str))


def _holds_tables(value: Any) -> bool:
    inner = list(value.values()) if isinstance(value, Mapping) else value
    return isinstance(inner, list) and bool(inner) and all(isinstance(each, Mapping) for each in inner)


class _Document:
    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self._read(text if text.endswith("\n") or not text else text + self._newline)

    def _read(self, text: str) -> None:
        self.text, self._statements = text, list(_statements(text))

    def _write(self, changed: Mapping[int, str]) -> None:
        """Replace statements, by their numbers."""
        texts = [statement.text for statement in self._statements]
        self._read("".join(changed.get(number, text) for number, text in enumerate([*texts, ""])))

    def _numbers_within(self, place: Place) -> list[int]:
        return [number for number, statement in enumerate(self._statements) if statement.is_within(place)]

    def change(self, place: Place, old: Any, new: Any) -> None:
        """None stands for no value."""
        if old == new:
            return
        whole = [n for n in self._numbers_within(place) if self._statements[n].place == place]
        if whole and self._statements[whole[0]].keys and new is not None:
            self._change_value(whole[0], old, new)
        elif isinstance(old, Mapping) and isinstance(new, Mapping) and (new or whole or not place):
            # What is new comes first, so that a table without a heading still has a line to follow.
            for key in {**new, **old}:
                self.change((*place, key), old.get(key), new.get(key))
        elif isinstance(old, list) and isinstance(new, list) and _holds_tables(new):
            self._change_rows(place, old, new)
        else:
            self._remove(place)
            if new is not None:
                self._add(place, new)

    def _change_rows(self, place: Place, old: list[Any], new: list[Any]) -> None:
        """Those that stay keep their order, and new ones follow them."""
        kept = {row.index: row for row in new if isinstance(row, Row)}
        for index, row in enumerate(new[len(kept) :], len(old)):
            self._add((*place, index), row)
        for index in reversed(range(len(old))):
            self.change((*place, index), old[index], kept.get(index))

    def _change_value(self, number: int, old: Any, new: Any) -> None:
        text = self._statements[number].text
        tokens = list(_TOKEN.finditer(text))
        start = next(token.end() for token in tokens if token[0] == "=")
        end = tokens[-2].start() if tokens[-2][0].startswith("#") else len(text)
        written = text[start:end].strip()
        is_laid_out = isinstance(old, list) and isinstance(new, list) and ("\n" if new else "#") in written
        value = _changed_array(written, old, new) if is_laid_out else toml_value(new)
        value = re.sub(r"\r?\n", self._newline, value)
        self._write({number: text[:start] + text[start:].replace(written, value, 1)})

    def _remove(self, place: Place) -> None:
        changed = {}
        for number in self._numbers_within(place):
            statement = self._statements[number]
            comments = (token for token in _TOKEN.findall(statement.text) if token.startswith("#"))
            changed[number] = "".join(comment + self._newline for comment in comments)
            if statement.is_heading and number and not self._statements[number - 1].text.strip():
                changed[number - 1] = ""
        self._write(changed)

    def _add(self, place: Place, value: Any) -> None:
        parent, is_in_row = place[:-1], any(isinstance(key, int) for key in place[:-1])
        within = self._numbers_within(parent)
        # The parent's own heading and keys, or else the dotted keys that make it up.
        own = [number for number in within if len(self._statements[number].table) <= len(parent)]
        is_dotted = any(self._statements[number].table != parent for number in own)
        is_table = isinstance(place[-1], int) or (isinstance(value, Mapping) and (not parent or not own))
        if _holds_tables(value) and not (is_in_row or is_dotted or is_table):
            for key, table in value.items() if isinstance(value, Mapping) else enumerate(value):
                self._add_table((*place, key), table)
        elif is_table:
            self._add_table(place, value)
        elif own or not parent:
            table = self._statements[own[-1]].table if own else ()
            after = self._example_of(place[-1], own[0]) if own and not is_dotted else None
            self._insert(
                max(own, default=-1) if after is None else after, toml_line(place[len(table) :], value)
            )
        else:
            self._add_table(parent, {place[-1]: value})

    def _add_table(self, place: Place, values: Mapping[Any, Any]) -> None:
        """It follows the tables of its kind, or else a comment with an example of it, or else all."""
        examples = [
            number
            for number, statement in enumerate(self._statements)
            if (found := _COMMENTED_HEADING.match(statement.text))
            and f"{found[1]}.".startswith(f"{_dotted(place[:2])}.")
        ]
        akin = self._numbers_within(place[:-1]) if place[:-1] else []
        after = max(akin or examples or [len(self._statements) - 1])
        while not akin and self._statements[after + 1 :] and self._statements[after + 1].text.startswith("#"):
            after += 1
        # A heading must not come between another and its keys.
        for number, statement in enumerate(self._statements[after + 1 :], after + 1):
            if statement.is_heading:
                break
            after = number if statement.keys else after
        self._insert(after, f"\n{toml_heading(place)}")
        for key, value in values.items():
            self._add((*place, key), value)

    def _example_of(self, key: str | int, first: int) -> int | None:
        """The number of a comment such as ``# days = 28``, in the table that begins at ``first``."""
        for number, statement in enumerate(self._statements[first + 1 :], first + 1):
            if statement.is_heading or _COMMENTED_HEADING.match(statement.text) or not statement.text.strip():
                break
            if re.match(rf"\s*#\s*{re.escape(str(key))}\s*=", statement.text):
                return number
        return None

    def _insert(self, after: int, lines: str) -> None:
        following = "".join(statement.text for statement in self._statements[after + 1 : after + 2])
        self._write({after + 1: f"{lines}\n".replace("\n", self._newline) + following})


def _changed_array(written: str, old: list[Any], new: list[Any]) -> str:
    """An array that runs over several lines keeps its layout, and the comments on what stays in it."""
    array, matcher = tomlkit.array(written), SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)))
    for kind, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        if kind != "equal":
            for index, value in enumerate(new[new_start:new_end], end):
                array.insert(index, tomlkit.value(toml_value(value)))
            del array[start:end]
    return array.as_string()


def _statements(text: str) -> Iterator[_Statement]:
    """Split a valid text that ends in a line break."""
    table: Place = ()
    rows, start, depth, equals = Counter[Place](), 0, 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        equals = equals or (token.end() if token[0] == "=" else 0)
        if token[0] != "\n" or depth:
            continue
        line = text[start : token.end()]
        if equals:
            yield _Statement(line, table, _keys(f"{text[start:equals]}0"))
        elif line.lstrip().startswith("["):
            *outer, last = _keys(line)
            table = ()
            for key in outer:
                table = (*table, key, rows[*table, key] - 1) if rows[*table, key] else (*table, key)
            table = (*table, last)
            if line.lstrip().startswith("[["):
                rows[table] += 1
                table = (*table, rows[table] - 1)
            yield _Statement(line, table, is_heading=True)
        else:
            yield _Statement(line, table)
        start, equals = token.end(), 0


@lru_cache(1024)
def _keys(statement: str) -> tuple[str, ...]:
    keys, inner = [], tomllib.loads(statement)
    while isinstance(inner, dict) and inner:
        [(key, inner)] = inner.items()
        keys.append(key)
    return tuple(keys)
