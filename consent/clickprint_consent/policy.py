"""The capture policy: what a study may record, as data that the collector and the extension share."""

import hashlib
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self, TypedDict, get_args

import orjson

from clickprint_consent.events import FIRST_KINDS

UrlDetail = Literal["domain", "host", "path", "url"]
URL_DETAILS: tuple[UrlDetail, ...] = get_args(UrlDetail)
"""From least detail to most."""

HISTORY_CHOICE = "history"
"""The name of the optional choice that a policy with ``history_days`` adds to the form."""

RULE_LISTS = ("site_rules", "scoped_rules")
RULES_FORMAT = 2
"""Names the fields that today's extension applies. Builds of format 1 name none, and ignore later fields."""


@dataclass(frozen=True, kw_only=True)
class SiteRule:
    """A level of detail for listed sites. ``query_keys`` are kept at the level ``url`` only."""

    sites: tuple[str, ...]
    """``name.*`` is that name under ``com`` and every country's ending."""
    url_detail: UrlDetail
    query_keys: tuple[str, ...] = ()
    subdomains: tuple[str, ...] = ()
    """If not empty, the rule covers just these. The empty one is the site itself."""
    paths: tuple[str, ...] = ()
    """If not empty, the rule covers just these and what lies below them."""

    @property
    def is_scoped(self) -> bool:
        """Whether it uses anything that format 1 lacked."""
        return bool(self.subdomains or self.paths) or any(site.endswith(".*") for site in self.sites)


class NameModel(TypedDict):
    """A linear model of one sensitive kind, on the runs of letters in a site's name."""

    kind: str
    threshold: int
    weights: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class CapturePolicy:
    """A frozen policy, complete with the site lists and suffix rules of the day it was frozen.

    A *site* is a lower-case ASCII host name, and covers its subdomains. Exclusion wins over every
    other list, and the rule with the longest matching site wins over the others.

    A stored policy lacks the fields that were added after it was frozen. So the default of a new field
    must mean what was done before it existed, and `amendments` must say how the field compares.
    """

    url_detail: UrlDetail = "host"
    """The level for sites that no rule lists. Never ``url``, which needs named sites."""
    site_rules: tuple[SiteRule, ...] = ()
    scoped_rules: tuple[SiteRule, ...] = ()
    """Further rules, kept apart because a reader that ignored their scopes would record too much."""
    only_sites: tuple[str, ...] = ()
    """If not empty, nothing else is recorded."""
    excluded_sites: tuple[str, ...] = ()
    """The study's own exclusions, the collector and the recruiting panel."""
    sensitive_kinds: tuple[str, ...] = ()
    sensitive_sites: tuple[str, ...] = ()
    """The built-in list's sites of those kinds, which are excluded too."""
    sensitive_endings: tuple[str, ...] = ()
    """Suffixes such as ``bank``, under which every site is excluded."""
    sensitive_words: tuple[str, ...] = ()
    """Regular expressions. A host is excluded if one is found in a label before its suffix."""
    name_models: tuple[NameModel, ...] = ()
    """A site is excluded if one of these flags its name."""
    ordinary_sites: tuple[str, ...] = ()
    """Sites that are known not to be sensitive, whatever their own names suggest."""
    ordinary_words: tuple[str, ...] = ()
    """Regular expressions. The words and the models pass over a label in which one is found."""
    inner_hosts: bool = False
    """Whether a host inside an address, as a cache, proxy, translator or archive has it, is judged too."""
    secret_segments: tuple[str, ...] = ()
    private_below: tuple[str, ...] = ()
    private_sites: tuple[str, ...] = ()
    plain_segments: tuple[str, ...] = ()
    """Further masks for the level ``path``. ``capture/masks.toml`` explains these four."""
    versions: bool = False
    """Whether the names and versions of the browser and the extension are recorded."""
    history_days: int = 0
    """How many days of the browser's history, up to their enrolment, a person may choose to donate."""
    kinds: tuple[str, ...] = FIRST_KINDS
    """The kinds of event that are recorded."""
    titles: bool = False
    idle_seconds: int = 300
    review_minutes: int = 15
    suffixes: tuple[str, ...] = ()
    """The Public Suffix List's ICANN rules in ASCII, with ``*.`` and ``!`` as the list writes them."""
    tenant_suffixes: tuple[str, ...] = ()
    """Names under which each subdomain is a customer's, such as ``github.io``."""

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Read a policy's JSON. It is kept as it is, with any fields that this release does not know."""
        rules = {
            name: [SiteRule(**_known(SiteRule, rule)) for rule in data.get(name, ())] for name in RULE_LISTS
        }
        policy = cls(**_known(cls, data | rules))
        vars(policy)["_json"] = data
        return policy

    @property
    def rules(self) -> tuple[SiteRule, ...]:
        return self.site_rules + self.scoped_rules

    def to_dict(self) -> dict[str, Any]:
        """The JSON that the policy was read from, or else all of its fields."""
        return dict(self._json)

    def with_defaults(self) -> dict[str, Any]:
        """As `to_dict`, with the fields that a stored policy lacks filled in."""
        return self._json | self._fields()

    @cached_property
    def _json(self) -> dict[str, Any]:
        return self._fields()

    def _fields(self) -> dict[str, Any]:
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return named | {name: tuple(map(asdict, named[name])) for name in RULE_LISTS}

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the policy's canonical JSON, which names it in the API."""
        # With no floats and only ASCII keys, this is RFC 8785, and far quicker over the suffix list.
        return hashlib.sha256(orjson.dumps(self._json, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _known(kind: type[SiteRule | CapturePolicy], given: dict[str, Any]) -> dict[str, Any]:
    values = {field.name: given[field.name] for field in fields(kind) if field.name in given}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
