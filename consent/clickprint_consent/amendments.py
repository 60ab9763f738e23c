"""How each term compares between two versions, and so whether an amendment needs new consent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import Any

from clickprint_consent.capture.comparison import widened_addresses
from clickprint_consent.policy import RULE_LISTS, CapturePolicy
from clickprint_consent.prompts import is_on
from clickprint_consent.terms import Terms, kind_shared, names_recipient, same_recipients


class Amendment(StrEnum):
    EDITORIAL = "editorial"
    NOTIFY = "notify"
    RECONSENT = "reconsent"


@dataclass(frozen=True)
class Widening:
    """One way in which new terms ask for more. ``items`` are the sites, groups or periods concerned."""

    what: str
    items: tuple[str, ...] = ()

    def __str__(self) -> str:
        shown = ", ".join(self.items[:8]) + (f" and {len(self.items) - 8} more" if self.items[8:] else "")
        return DESCRIPTIONS[self.what] + (f" ({shown})" if shown else "")


DESCRIPTIONS = {
    "detail": "more of each address is recorded",
    "sites": "more sites are recorded",
    "titles": "page titles are recorded",
    "versions": "the versions of the browser and the extension are recorded",
    "history": "earlier history, or more of it, may be donated",
    "kinds": "further kinds of activity are recorded",
    "review": "there is less time to review before sending",
    "arms": "people are allocated at random to further arms",
    "trigger_sites": "visits to further sites trigger a survey or a message",
    "recipients": "data may go to further recipients",
    "shared": "recipients may get more detailed data",
    "retention": "records are kept for longer",
    "ends": "recording goes on for longer",
    "other": "a term has changed that may ask for more",
}


@dataclass(frozen=True)
class _Side:
    """One of the two versions that are compared."""

    terms: Terms
    policy: CapturePolicy


_Comparison = Callable[[_Side, _Side], Iterator[Widening]]


def widenings(old: Terms, old_policy: CapturePolicy, new: Terms, new_policy: CapturePolicy) -> list[Widening]:
    """Everything that ``new`` allows and ``old`` does not. Any of it forces re-consent.

    So does a change in any term that the tables at the end of this module do not list.
    """
    before, after = _Side(old, old_policy), _Side(new, new_policy)
    changed = [
        *(
            (name, POLICY_TERMS)
            for name in changed_names(_policy_terms(old_policy), _policy_terms(new_policy))
        ),
        *((name, TERMS) for name in changed_names(old, new)),
    ]
    comparisons = dict.fromkeys(table[name] for name, table in changed if name in table)
    found = [widening for compare in comparisons for widening in compare(before, after)]
    if unlisted := tuple(name for name, table in changed if name not in table):
        found.append(Widening("other", unlisted))
    return sorted(found, key=lambda widening: list(DESCRIPTIONS).index(widening.what))


def changed_names(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [name for name in sorted({*old, *new}) if old.get(name) != new.get(name)]


def _policy_terms(policy: CapturePolicy) -> dict[str, Any]:
    """Each field with its default filled in, and each field of the site rules by itself."""
    stored, terms = policy.to_dict(), policy.with_defaults()
    for rule in (rule for rules in RULE_LISTS for rule in stored.get(rules, ())):
        for name, value in rule.items():
            terms.setdefault(f"site_rules.{name}", []).append((tuple(rule["sites"]), repr(value)))
    return terms


def _for_the_board(old: _Side, new: _Side) -> Iterator[Widening]:
    """No program can judge this term, so the board classes a change in it."""
    yield from ()


def _recipients(old: _Side, new: _Side) -> Iterator[Widening]:
    before = old.terms["recipients"]
    if further := tuple(
        name
        for name, group in new.terms["recipients"].items()
        if not same_recipients(old.terms, new.terms, name) or before[name]["optional"] > group["optional"]
    ):
        yield Widening("recipients", further)
    if more := tuple(
        name
        for name in new.terms["recipients"]
        if name in before and not names_recipient(old.terms, name, kind_shared(new.terms, name))
    ):
        yield Widening("shared", more)


def _retention(old: _Side, new: _Side) -> Iterator[Widening]:
    before, after = old.terms["retention"], new.terms["retention"]
    longer = [name for name in {**before, **after} if after.get(name, inf) > before.get(name, -1)]
    if longer:
        yield Widening("retention", tuple(name.removesuffix("_months") for name in longer))


def _duration(old: _Side, new: _Side) -> Iterator[Widening]:
    limits = ((old.terms[name], new.terms[name]) for name in ("ends", "days"))
    if any(before and (after is None or after > before) for before, after in limits):
        yield Widening("ends")


def _arms(old: _Side, new: _Side) -> Iterator[Widening]:
    if further := tuple(name for name in new.terms.get("arms", ()) if name not in old.terms.get("arms", ())):
        yield Widening("arms", further)


def _trigger_sites(old: _Side, new: _Side) -> Iterator[Widening]:
    before, after = (side.terms.get("trigger_sites", ()) for side in (old, new))
    if further := tuple(site for site in after if not is_on(before, site)):
        yield Widening("trigger_sites", further)


def _addresses(old: _Side, new: _Side) -> Iterator[Widening]:
    for what, sites in widened_addresses(old.policy, new.policy).items():
        yield Widening(what, sites)


def _raised(field: str, what: str) -> _Comparison:
    """For a policy's switch or number that asks for more as it rises."""

    def compare(old: _Side, new: _Side) -> Iterator[Widening]:
        if getattr(new.policy, field) > getattr(old.policy, field):
            yield Widening(what)

    return compare


def _kinds(old: _Side, new: _Side) -> Iterator[Widening]:
    if further := tuple(kind for kind in new.policy.kinds if kind not in old.policy.kinds):
        yield Widening("kinds", further)


def _review(old: _Side, new: _Side) -> Iterator[Widening]:
    if new.policy.review_minutes < old.policy.review_minutes:
        yield Widening("review")


TERMS: dict[str, _Comparison] = {
    "recipients": _recipients,
    "retention": _retention,
    "ends": _duration,
    "days": _duration,
    "arms": _arms,
    "trigger_sites": _trigger_sites,
    "strata": _for_the_board,  # they come from the join link, so they concern nobody who is enrolled
    "name": _for_the_board,
    "forms": _for_the_board,
    "questions": _for_the_board,
    "signature": _for_the_board,
    "choices": _for_the_board,  # a yes stays with the words that it was given to
    "policy": _for_the_board,  # only its digest; its fields are compared below
}
POLICY_TERMS: dict[str, _Comparison] = {
    "url_detail": _addresses,
    "site_rules": _addresses,
    "site_rules.sites": _addresses,
    "site_rules.url_detail": _addresses,
    "site_rules.query_keys": _addresses,
    "site_rules.subdomains": _addresses,
    "site_rules.paths": _addresses,
    "scoped_rules": _addresses,
    "only_sites": _addresses,
    "excluded_sites": _addresses,
    "sensitive_kinds": _addresses,
    "sensitive_sites": _addresses,
    "sensitive_endings": _addresses,
    "sensitive_words": _addresses,
    "name_models": _addresses,
    "ordinary_sites": _addresses,
    "ordinary_words": _addresses,
    "inner_hosts": _addresses,
    "secret_segments": _addresses,
    "private_below": _addresses,
    "private_sites": _addresses,
    "plain_segments": _addresses,
    "tenant_suffixes": _addresses,
    "versions": _raised("versions", "versions"),
    "history_days": _raised("history_days", "history"),
    "kinds": _kinds,
    "titles": _raised("titles", "titles"),
    "review_minutes": _review,
    "idle_seconds": _for_the_board,
    "suffixes": _for_the_board,
}
