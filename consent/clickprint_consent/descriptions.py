"""Each setting's label and reason. The console's fields and a new study file's comments come from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

from marshmallow import Schema, fields, missing

F = TypeVar("F", bound=fields.Field[Any])


class Effect(Enum):
    """When a change of a setting takes effect, once the study is open."""

    AMENDMENT = "By amendment"
    AT_ONCE = "At once"
    BOTH = "At once; in the form by amendment"


@dataclass(frozen=True)
class About:
    label: str
    reason: str
    effect: Effect | None = None
    """By default, that of the table around it."""
    options: Mapping[str, str] = field(default_factory=dict)
    """What each allowed word means, or each allowed key of a table."""
    start: Any = None
    """What a new study file has in place of the default."""
    example: Any = None
    """What a new study file shows in a comment, in place of setting anything."""
    item: str = ""
    """What one of several tables is called, such as "survey"."""
    long: bool = False
    """Whether the text can run to several lines."""


def about(setting: F, label: str, reason: str, **more: Any) -> F:
    """Describe a field of the schema. The keywords are those of `About`."""
    setting.metadata = {"about": About(label, reason, **more)}
    return setting


def about_of(setting: fields.Field[Any]) -> About:
    described: About = setting.metadata["about"]
    return described


def table_of(setting: fields.Field[Any] | None) -> Schema | None:
    """The schema of a table, of each of a list of tables, or of each of a table of named tables."""
    if isinstance(setting, fields.List):
        return table_of(setting.inner)
    if isinstance(setting, fields.Dict):
        return table_of(setting.value_field)
    return setting.schema if isinstance(setting, fields.Nested) else None


def default_of(setting: fields.Field[Any]) -> Any:
    """What holds where the file is silent, or None."""
    default = setting.load_default
    default = default() if callable(default) else default
    return list(default) if isinstance(default, tuple) else None if default is missing else default
