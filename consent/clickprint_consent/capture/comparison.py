"""Where one policy records more of an address than another."""

from itertools import product

from clickprint_consent.capture.exclusions import Exclusions
from clickprint_consent.capture.hosts import Suffixes, spelt_out
from clickprint_consent.capture.scopes import RuleIndex, covers_path
from clickprint_consent.policy import URL_DETAILS, CapturePolicy, SiteRule

_UNLISTED = "0"
"""A label, or a step of a path, that stands for all those which no list names."""


def widened_addresses(old: CapturePolicy, new: CapturePolicy) -> dict[str, tuple[str, ...]]:
    """The ``sites`` that only ``new`` records, and those of which it records more ``detail``.

    A key is absent where there are none, and names no site where sites in general are concerned.
    """
    before, after = _Reading(old), _Reading(new)
    paths = {path for rule in old.rules + new.rules for path in rule.paths} | {f"/{_UNLISTED}"}
    opened, detailed = set(), set(old.tenant_suffixes) - set(new.tenant_suffixes)
    for host, site in _telling_hosts(before, after).items():
        was, now = before.rules_for(host), after.rules_for(host)
        if now and not was:
            opened.add(site)
        elif now and any(_says_more(_rule_at(path, now), _rule_at(path, was)) for path in paths):
            detailed.add(site)
    if _guesses_less(old, new):
        opened.add("")
    if _masks_less(old, new):
        detailed.add("")
    found = {"sites": opened, "detail": detailed}
    return {what: () if "" in sites else tuple(sorted(sites)) for what, sites in found.items() if sites}


class _Reading:
    """A policy's lists and rules, applied to any name."""

    def __init__(self, policy: CapturePolicy) -> None:
        suffixes = Suffixes(policy.suffixes)
        self.policy, self.rules = policy, RuleIndex(policy, suffixes)
        self._exclusions = Exclusions(policy, suffixes)

    def rules_for(self, host: str) -> list[SiteRule]:
        return list(self.rules.rules_for(host)) if self._exclusions.admits(host) else []


def _telling_hosts(before: _Reading, after: _Reading) -> dict[str, str]:
    """Hosts that between them meet every treatment, each with the listed site that it stands for."""
    old, new = before.policy, after.policy
    sites = {*before.rules.named_hosts(), *after.rules.named_hosts(), *old.only_sites, *new.only_sites}
    for field in ("excluded_sites", "sensitive_sites", "sensitive_endings"):
        sites |= set(getattr(old, field)) - set(getattr(new, field))
    if old.sensitive_words or old.name_models:
        known = set(new.ordinary_sites) - set(old.ordinary_sites)
        sites |= {host for site in known for host in spelt_out(site)}
    # A rule for `name.*` also meets whatever the other policy says of that name in one country.
    subdomains = {_UNLISTED, *(name for rule in old.rules + new.rules for name in rule.subdomains if name)}
    below = {f"{name}.{site}": site for name, site in product(subdomains, sites)}
    return below | {site: site for site in sites} | {f"{_UNLISTED}.invalid": ""}


def _rule_at(path: str, rules: list[SiteRule]) -> SiteRule:
    return next(rule for rule in rules if covers_path(rule, path))


def _says_more(rule: SiteRule, other: SiteRule) -> bool:
    finer = URL_DETAILS.index(rule.url_detail) > URL_DETAILS.index(other.url_detail)
    return finer or not set(rule.query_keys) <= set(other.query_keys)


def _guesses_less(old: CapturePolicy, new: CapturePolicy) -> bool:
    excused = set(new.ordinary_words) - set(old.ordinary_words)
    return (
        old.inner_hosts > new.inner_hosts
        or not set(old.sensitive_words) <= set(new.sensitive_words)
        or any(model not in new.name_models for model in old.name_models)
        or bool(excused and (old.sensitive_words or old.name_models))
    )


def _masks_less(old: CapturePolicy, new: CapturePolicy) -> bool:
    if "path" not in (new.url_detail, *(rule.url_detail for rule in new.rules)):
        return False
    masks = ("secret_segments", "private_below", "private_sites")
    if any(not set(getattr(old, field)) <= set(getattr(new, field)) for field in masks):
        return True
    return bool(old.private_below or old.private_sites) and not set(new.plain_segments) <= set(
        old.plain_segments
    )
