"""A TOML file as a tree of labelled inputs, derived from its schema, and the file with what was typed."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from marshmallow import Schema, ValidationError, fields

from clickprint_consent.descriptions import About, Effect, about_of
from clickprint_consent.editing.inputs import InputError, Setting, Typed
from clickprint_consent.toml_text import Place, Row, rewritten

PRESENT = "1"
"""The text of a row's own input, which is empty once the row is removed."""


@dataclass
class Table:
    name: str
    about: About
    effect: Effect | None
    written: Mapping[str, Any] | None
    parts: dict[str, "Node"]
    shape = "table"

    def value(self, typed: Typed) -> Any:
        values = {**(self.written or {}), **{key: part.value(typed) for key, part in self.parts.items()}}
        values = {key: value for key, value in values.items() if value is not None}
        return self.written if values == (self.written or {}) else values


@dataclass
class Rows:
    """A list of tables, or a table of named values, whose rows then have a ``key`` and a ``value``.

    A row is named after its first value, and not its place, so that it is still known after somebody else has
    removed the one before it. The names of rows that are not yet in the file start with an underscore.
    """

    name: str
    about: About
    effect: Effect | None
    written: Any
    rows: list[Table]
    is_named: bool
    shape = "rows"

    def present(self, typed: Typed) -> list[Table]:
        return [row for row in self.rows if typed.get(row.name, PRESENT)]

    def value(self, typed: Typed) -> Any:
        values = [(row, row.value(typed) or {}) for row in self.present(typed)]
        if [value for _, value in values] == [row.written for row in self.rows]:
            return self.written
        if not self.is_named:
            return [Row(new, self.rows.index(row)) if row.written else new for row, new in values] or None
        named: dict[str, Any] = {}
        for row, new in values:
            if not new.get("key") or new["key"] in named:
                raise InputError({f"{row.name}.key": "Give each a name of its own."})
            if "value" not in new and row.parts["value"].shape == "setting":
                raise InputError({f"{row.name}.value": "Fill this in."})
            named[new["key"]] = new.get("value", {})
        return named or None


Node = Setting | Table | Rows


class Sheet:
    """``text`` must be valid by ``schema``. The sheet also has the rows that ``typed`` adds."""

    def __init__(self, text: str, schema: Schema, typed: Typed | None = None) -> None:
        self._text, self._schema, self._typed = text, schema, typed or {}
        written = tomllib.loads(text)
        self._settings = schema.load(written)
        self.root = self._table("", schema.fields, About("", ""), None, written)
        self.nodes = {node.name: node for node in _walk(self.root)}

    def shown(self) -> dict[str, str]:
        """The text of each input, before anything is typed."""
        shown: dict[str, str] = {}
        for node in self.nodes.values():
            if isinstance(node, Setting):
                shown |= node.shown
            elif isinstance(node, Rows):
                shown |= {row.name: PRESENT for row in node.rows}
        return shown

    def changed_text(self) -> str:
        """The file with what was typed. Raises `InputError` if the schema would refuse it."""
        data = self.root.value(self._typed)
        try:
            self._schema.load(data)
        except ValidationError as error:
            raise self.error(_flattened(error.messages)) from None
        return rewritten(self._text, data)

    def error(self, problems: Iterable[tuple[Place, str]]) -> InputError:
        found: dict[str, str] = {}
        for place, problem in problems:
            name = self.node_at(place).name
            found[name] = f"{found.get(name, '')} {problem}".strip()
        return InputError(found)

    def node_at(self, place: Place) -> Node:
        """The innermost node on the way to a place in the changed file."""
        node: Node = self.root
        for key in place:
            if isinstance(node, Table) and key in node.parts:
                node = node.parts[str(key)]
            elif isinstance(node, Rows) and key != "_schema":
                rows = node.present(self._typed)
                keys = [row.parts["key"].value(self._typed) for row in rows] if node.is_named else None
                node = dict(zip(keys or range(len(rows)), rows, strict=True)).get(key, node)
            else:
                break
        return node

    def title(self, name: str) -> str:
        """A node's or an input's name in words."""
        parts = name.split(".")
        found = [self.nodes.get(".".join(parts[:length])) for length in range(1, len(parts) + 1)]
        # A row's own label says what the rows are.
        named = (node for node in found if node and (node is found[-1] or not isinstance(node, Rows)))
        return " / ".join(node.about.label for node in named if node.about.label)

    def _node(self, name: str, field: fields.Field[Any], effect: Effect | None, written: Any) -> Node:
        about = about_of(field) if field.metadata else About("", "")
        effect = about.effect or effect
        if isinstance(field, fields.Nested):
            return self._table(name, field.schema.fields, about, effect, written)
        if isinstance(field, fields.List) and isinstance(field.inner, fields.Nested):
            rows = [written] if isinstance(written, Mapping) else written or []
            tables = self._rows(name, field.inner.schema.fields, about, effect, rows)
            return Rows(name, about, effect, written, tables, is_named=False)
        if not isinstance(field, fields.Dict):
            return Setting(name, field, about, effect, written, self._settings)
        assert field.key_field
        assert field.value_field
        if about.options:
            parts: dict[str, Node] = {
                key: Setting(
                    f"{name}.{key}", field.value_field, About(label, ""), effect, (written or {}).get(key), {}
                )
                for key, label in about.options.items()
            }
            return Table(name, about, effect, written, parts)
        rows = [{"key": key, "value": value} for key, value in (written or {}).items()]
        tables = self._rows(name, {"key": field.key_field, "value": field.value_field}, about, effect, rows)
        return Rows(name, about, effect, written, tables, is_named=True)

    def _table(
        self,
        name: str,
        columns: Mapping[str, fields.Field[Any]],
        about: About,
        effect: Effect | None,
        written: Mapping[str, Any] | None,
    ) -> Table:
        parts = {
            key: self._node(f"{name}.{key}".lstrip("."), field, effect, (written or {}).get(key))
            for key, field in columns.items()
        }
        return Table(name, about, effect, written, parts)

    def _rows(
        self,
        name: str,
        columns: Mapping[str, fields.Field[Any]],
        about: About,
        effect: Effect | None,
        rows: list[Any],
    ) -> list[Table]:
        columns = dict(sorted(columns.items(), key=lambda column: not column[1].required))
        found: dict[str, Any] = {}
        for row in rows:
            first = "-".join(re.findall(r"[a-z0-9]+", str(row[next(iter(columns))]).lower()))[:40] or "row"
            names = (f"{name}.{first}" + (f"-{number}" if number > 1 else "") for number in count(1))
            found[next(free for free in names if free not in found)] = row
        found |= {
            added: None for added in self._typed if added.rpartition(".")[0] == name and added not in found
        }
        numbers, tables = count(1), []
        for row_name, row in found.items():
            is_present = self._typed.get(row_name, PRESENT)
            label = f"{about.item.capitalize()} {next(numbers)}" if is_present else f"Removed {about.item}"
            if row or is_present:
                tables.append(self._table(row_name, columns, replace(about, label=label), effect, row))
        return tables


def new_row(rows: str, typed: Typed) -> str:
    """A name for a further one of these rows."""
    return next(row for number in count(1) if (row := f"{rows}._{number}") not in typed)


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for inner in (
        node.parts.values() if isinstance(node, Table) else node.rows if isinstance(node, Rows) else ()
    ):
        yield from _walk(inner)


def _flattened(messages: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(messages, Mapping):
        for key, inner in messages.items():
            yield from _flattened(inner, (*place, key))
    else:
        required = fields.Field.default_error_messages["required"]
        yield from ((place, "Fill this in." if message == required else message) for message in messages)
