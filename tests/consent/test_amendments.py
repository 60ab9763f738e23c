"""What counts as widening, and the periods in which a study may collect."""

import hashlib
from dataclasses import fields
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickprint_consent.amendments import POLICY_TERMS, TERMS, widenings
from clickprint_consent.capture import Capture
from clickprint_consent.differences import difference
from clickprint_consent.policy import URL_DETAILS, CapturePolicy, SiteRule
from clickprint_consent.states import StudyPeriod, last_moment, months_after
from clickprint_consent.terms import permits_sharing
from tests.consent.studies import example, frozen


def rule(site, detail, *keys):
    return {"site_rules": [{"sites": [site], "url_detail": detail, "query_keys": list(keys)}]}


def scoped(**scope):
    return {"site_rules": [{"sites": ["news.com"], "url_detail": "url", **scope}]}


def group(who="Universities", *, optional=True, **more):
    return [{"name": "share", "who": who, "optional": optional, **more}]


@pytest.mark.parametrize(
    ("section", "less", "more", "what"),
    [
        ("capture", {"url_detail": "domain"}, {"url_detail": "host"}, "detail"),
        ("capture", {}, rule("news.com", "path"), "detail"),
        ("capture", rule("news.com", "domain"), {}, "detail"),
        ("capture", rule("news.com", "url", "id"), rule("news.com", "url", "id", "q"), "detail"),
        ("capture", {"excluded_sites": ["a.com"]}, {"excluded_sites": ["mail.a.com"]}, "sites"),
        ("capture", {"only_sites": ["a.com"]}, {"only_sites": []}, "sites"),
        ("capture", {}, {"search_engines": True}, "detail"),
        ("capture", scoped(paths=["/search"]), scoped(paths=["/search", "/url"]), "detail"),
        ("capture", scoped(paths=["/search/web"]), scoped(paths=["/search"]), "detail"),
        ("capture", scoped(subdomains=["www"]), scoped(), "detail"),
        ("capture", scoped(subdomains=["www"]), scoped(subdomains=["www", ""]), "detail"),
        ("capture", scoped(), scoped(sites=["news.*"]), "detail"),
        ("capture", {"versions": False}, {"versions": True}, "versions"),
        ("capture", {}, {"titles": True}, "titles"),
        ("capture", {}, {"review_minutes": 0}, "review"),
        ("recipients", [], group(), "recipients"),
        ("recipients", group(), group(optional=False), "recipients"),
        ("recipients", group(), group(gets="visits"), "shared"),
        ("recipients", group(gets="totals"), group(), "shared"),
        ("exports", {}, {"ceiling": {"matched": 0.9}}, "shared"),
        ("retention", {}, {"identity_months": 7}, "retention"),
        ("study", {"ends": date(2040, 1, 1)}, {"ends": date(2040, 1, 2)}, "ends"),
        ("study", {"ends": date(2040, 1, 1)}, {}, "ends"),
        ("study", {"days": 28}, {"days": 29}, "ends"),
    ],
)
def test_asking_for_more_widens_and_the_way_back_does_not(tmp_path, section, less, more, what):
    narrow, wide = frozen(example(tmp_path, **{section: less})), frozen(example(tmp_path, **{section: more}))
    assert [widening.what for widening in widenings(*narrow, *wide)] == [what]
    assert widenings(*wide, *narrow) == []


def test_terms_from_before_the_kind_of_data_was_one_allow_visits(tmp_path):
    terms, policy = frozen(example(tmp_path, recipients=group(gets="visits")))
    assert "a list of your visits" in terms["forms"]["en"]
    earlier = terms | {
        "recipients": {"share": {"who": terms["recipients"]["share"]["who"], "optional": True}}
    }
    assert permits_sharing(earlier, {"share": True}, "share", "visits")
    assert widenings(earlier, policy, terms, policy) == []


@pytest.mark.parametrize(
    ("protection", "what"),
    [
        ({"inner_hosts": True}, "sites"),
        ({"sensitive_endings": ["bank"]}, "sites"),
        ({"sensitive_words": ["bank"]}, "sites"),
        ({"name_models": [{"kind": "dating", "threshold": 1, "weights": {"love": 9}}]}, "sites"),
        ({"private_below": ["^staff$"]}, "detail"),
    ],
)
def test_dropping_a_protection_widens_and_adding_it_does_not(protection, what):
    base = {"url_detail": "path", "suffixes": ["com", "bank"]}
    without, protected = CapturePolicy.from_dict(base), CapturePolicy.from_dict(base | protection)
    assert [widening.what for widening in widenings(SAME, protected, SAME, without)] == [what]
    assert widenings(SAME, without, SAME, protected) == []


def test_excusing_further_names_widens():
    strict = {"suffixes": ["com"], "sensitive_words": ["bank"]}
    old, new = CapturePolicy.from_dict(strict), CapturePolicy.from_dict(strict | {"ordinary_words": ["jobs"]})
    assert [widening.what for widening in widenings(SAME, old, SAME, new)] == ["sites"]
    assert widenings(SAME, new, SAME, old) == []


def test_other_words_for_the_recipients_count_as_further_recipients(tmp_path):
    old, new = (frozen(example(tmp_path, recipients=group(who))) for who in ("Universities", "Anybody"))
    assert [widening.what for widening in widenings(*old, *new)] == ["recipients"]


def design(arms="ab", weight=1, sites=("news.com",), levels=("young",)):
    return {
        "arms": [{"name": name, "weight": weight} for name in arms],
        "randomisation": {"strata": {"age": list(levels)}},
        "surveys": [{"name": "a", "title": "A", "url": "https://example.org/", "after_visit": list(sites)}],
    }


@pytest.mark.parametrize(
    ("after", "wider"),
    [
        (design(arms="abc"), ["arms"]),
        (design(sites=["news.com", "other.com"]), ["trigger_sites"]),
        (design(weight=2, sites=["local.news.com"], levels=["old"]), []),
    ],
)
def test_only_a_further_arm_or_trigger_site_widens_a_design(tmp_path, after, wider):
    old, new = frozen(example(tmp_path, **design())), frozen(example(tmp_path, **after))
    assert [widening.what for widening in widenings(*old, *new)] == wider


def test_every_term_says_how_it_compares(tmp_path):
    terms, _ = frozen(example(tmp_path, **design()))
    assert set(TERMS) == set(terms)
    of_rules = {f"site_rules.{field.name}" for field in fields(SiteRule)}
    assert set(POLICY_TERMS) == {field.name for field in fields(CapturePolicy)} | of_rules


def test_changed_term_that_does_not_say_how_it_compares_widens(tmp_path):
    terms, policy = frozen(example(tmp_path, capture=rule("news.com", "path")))
    stored = policy.to_dict()
    later_rule = stored | {"site_rules": [stored["site_rules"][0] | {"fragments": True}]}
    for new_terms, new_policy, name in [
        (terms | {"microphone": True}, stored, "microphone"),
        (terms, stored | {"scrolling": True}, "scrolling"),
        (terms, later_rule, "site_rules.fragments"),
    ]:
        new = new_terms, CapturePolicy.from_dict(new_policy)
        for one, other in [((terms, policy), new), (new, (terms, policy))]:
            assert [(found.what, found.items) for found in widenings(*one, *other)] == [("other", (name,))]
        assert widenings(*new, *new) == []


def test_policy_without_kinds_means_the_first_kinds_and_keeps_its_digest(tmp_path):
    terms, _ = frozen(example(tmp_path))
    stored = {"url_detail": "host", "titles": False}
    old = CapturePolicy.from_dict(stored)
    assert old.digest == hashlib.sha256(b'{"titles":false,"url_detail":"host"}').hexdigest()
    assert len(old.kinds) == 16
    same, more = (CapturePolicy.from_dict(stored | {"kinds": [*old.kinds, *new]}) for new in ([], ["scroll"]))
    assert widenings(terms, old, terms, same) == widenings(terms, more, terms, old) == []
    assert [str(found) for found in widenings(terms, old, terms, more)] == [
        "further kinds of activity are recorded (scroll)"
    ]


SITES = ("a.com", "x.a.com", "y.x.a.com", "b.com")
sites = st.lists(st.sampled_from(SITES), max_size=2, unique=True).map(tuple)
policies = st.builds(
    CapturePolicy,
    url_detail=st.sampled_from(URL_DETAILS[:3]),
    site_rules=st.lists(
        st.builds(SiteRule, sites=sites, url_detail=st.sampled_from(URL_DETAILS)), max_size=2
    ).map(tuple),
    only_sites=sites,
    excluded_sites=sites,
    sensitive_sites=sites,
    suffixes=st.just(("com",)),
)
SAME = {"recipients": {}, "retention": {}, "ends": None, "days": None}


@settings(max_examples=200)
@given(policies, policies)
def test_policy_widens_exactly_if_it_records_more_of_some_address(old, new):
    def said(policy, url):
        recorded = Capture(policy).reduce(url) or ""
        return len(recorded)

    urls = [f"https://other.{site}/orders/83412907" for site in (*SITES, "c.com")]
    assert bool(widenings(SAME, old, SAME, new)) == any(said(new, url) > said(old, url) for url in urls)


def test_difference_shows_the_changed_words_and_nothing_else(tmp_path):
    old = frozen(example(tmp_path))[0]
    new = frozen(example(tmp_path, retention={"browsing_months": 36}, capture={"titles": True}))[0]
    title, months = difference(old, new, "en")
    assert [change for change, _ in title] == ["added"]
    assert [part for part in months if part[0] != "same"] == [("removed", "24"), ("added", "36")]


def test_time_without_approval_stays_uncovered_after_a_renewal():
    period = StudyPeriod(approved_until=100).renewed(900, now=200)
    assert [period.status(time) for time in (100, 101, 199, 200)] == [
        "active",
        "suspended",
        "suspended",
        "active",
    ]


@pytest.mark.parametrize(
    ("day", "months", "later"),
    [("2031-01-31", 1, "2031-02-28"), ("2031-12-15", 2, "2032-02-15"), ("2032-02-29", 12, "2033-02-28")],
)
def test_months_are_calendar_months(day, months, later):
    assert months_after(last_moment(day), months) == last_moment(later)
