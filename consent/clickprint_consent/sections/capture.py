"""``[capture]``: what the extension records."""

from itertools import product
from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from clickprint_consent.descriptions import about
from clickprint_consent.fields import (
    PathStart,
    RuleSite,
    Site,
    Subdomain,
    Table,
    Text,
    Whole,
    Word,
    list_of,
)
from clickprint_consent.policy import URL_DETAILS

SENSITIVE_BY_DEFAULT = ("adult", "banking", "dating", "health", "religion", "sexuality")

_DETAILS = {
    "domain": "The site's main name: example.co.uk",
    "host": "The site's full name: shop.example.co.uk",
    "path": "Also the path, with ids masked: shop.example.co.uk/orders/{id}",
}


class SiteRuleSection(Table):
    sites = about(
        list_of(RuleSite(), required=True, validate=validate.Length(min=1)),
        "Sites",
        "A name such as bbc.* stands for that name in every country.",
    )
    subdomains = about(
        list_of(Subdomain()), "Subdomains", "Limits the rule to these, such as www. By default it covers all."
    )
    paths = about(
        list_of(PathStart()), "Paths", "Limits the rule to these, such as /news. By default it covers all."
    )
    url_detail = about(
        Word(URL_DETAILS, required=True),
        "How much of an address is recorded there",
        "A whole path can hold names and ids, so keep it only where the pages are public.",
        options=_DETAILS | {"url": "The whole path, and the listed query keys"},
    )
    query_keys = about(
        list_of(Text()), "Query keys", "The parts after the ? to keep, such as id. All others are dropped."
    )

    @validates_schema
    def _keys_need_urls(self, rule: dict[str, Any], **_: Any) -> None:
        if rule["query_keys"] and rule["url_detail"] != "url":
            raise ValidationError("Query keys are kept only with the whole path (url).", "query_keys")


class Section(Table):
    url_detail = about(
        Word(URL_DETAILS[:-1], hint='; "url" is for sites named in a site rule', load_default="host"),
        "How much of an address is recorded",
        "What leaves the browser of https://shop.example.co.uk/orders/83412907?q=tea. "
        "The less it is, the harder people are to identify.",
        options=_DETAILS,
    )
    titles = about(
        fields.Boolean(load_default=False),
        "Record page titles",
        "Titles often hold names and search terms. Record them only if the study needs them.",
    )
    search_engines = about(
        fields.Boolean(load_default=False),
        "Record search terms",
        "Only on the results pages of well-known search engines, and nothing more of those sites.",
    )
    versions = about(
        fields.Boolean(load_default=None),
        "Record the browser's and the extension's version",
        "The console can then show who is out of date. If this is not set, it stays as it was.",
        start=True,
    )
    history_days = about(
        Whole(load_default=0, validate=validate.Range(0, 3650)),
        "Days of earlier history",
        "Offer to donate this much of the browser's history from before enrolment. It gets a box of its own "
        "in the form. Chromium keeps about 90 days.",
    )
    excluded_sites = about(
        list_of(Site()),
        "Sites that are never recorded",
        "A site covers its subdomains. Known panels are always excluded.",
    )
    only_sites = about(
        list_of(Site()), "Record only these sites", "If any are listed, no other site is recorded."
    )
    sensitive_kinds = about(
        list_of(Word(SENSITIVE_BY_DEFAULT), load_default=SENSITIVE_BY_DEFAULT),
        "Kinds of site that are never recorded",
        "Visits to them can harm a person. They are known by a built-in list and by their names.",
    )
    idle_seconds = about(
        Whole(load_default=300, validate=validate.Range(15, 3600)),
        "Seconds until somebody counts as away",
        "Time on a page stops counting after this long without keyboard or mouse.",
    )
    review_minutes = about(
        Whole(load_default=15, validate=validate.Range(0, 7 * 24 * 60)),
        "Minutes to review",
        "Visits wait this long in the browser, where the participant can remove them.",
    )
    site_rules = about(
        list_of(fields.Nested(SiteRuleSection)),
        "Site rules",
        "Listed sites can have a level of detail of their own, such as the articles of news sites.",
        item="site rule",
        example=[
            {
                "sites": ["bbc.*", "spiegel.de"],
                "subdomains": ["www", ""],
                "paths": ["/news", "/politik"],
                "url_detail": "url",
                "query_keys": ["id"],
            }
        ],
    )

    @validates_schema
    def _one_rule_a_site(self, capture: dict[str, Any], **_: Any) -> None:
        seen: set[tuple[str | None, ...]] = set()
        for rule in capture["site_rules"]:
            scopes = set(product(rule["sites"], rule["subdomains"] or [None], rule["paths"] or [None]))
            if twice := [str(site) for site, *_ in seen & scopes]:
                raise ValidationError(f"{min(twice)} is in two rules; keep it in one.", "site_rules")
            seen |= scopes
