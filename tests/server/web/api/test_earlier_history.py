"""Donated history: who may send what, and where it then counts."""

import pytest

import clickprint as cp
from clickprint_consent.entries import Fault
from clickprint_consent.states import DAY_MS
from clickprint_server.services.browsing import donation, windows, withholding
from clickprint_server.services.monitoring import coverage
from clickprint_server.services.studies.policies import stored_policy
from clickprint_server.services.studies.versions import offered_version
from clickprint_server.services.withdrawal import pausing
from clickprint_server.services.withdrawal.deletion import Selection, delete
from tests.server.browsing import browse, stored_events, stored_urls, visits_of
from tests.server.scenes import amend, check_in, faults, join, on_person, on_study, words
from tests.server.services.exports.exporting import export, rows
from tests.studies import only_sqlite

offering = pytest.mark.study(capture={"history_days": 30})


def visits(clock, *urls, days_ago=10):
    start = clock.now - days_ago * DAY_MS
    return [{"time": start + 1000 * turn, "offset": 60, "url": url} for turn, url in enumerate(urls)]


def counts(answer):
    return [answer.json[name] for name in ("stored", "repeated", "refused")]


@offering
def test_history_is_stored_once_within_its_period_and_policy_and_earns_nothing(app, clock):
    person = join(app, choices=["history"])
    device, joined = person.pair(), clock.now
    earlier = visits(clock, "a.com", "b.com")
    refused = visits(clock, "old.com", days_ago=31) + visits(clock, "paused.com", days_ago=0)
    refused += visits(clock, "www.webmd.com", "a.com/with/a/path", days_ago=5)
    device.upload(browse(clock, "now.com"))

    assert check_in(device)["history"] == {"start": joined - 30 * DAY_MS, "end": joined - 1, "stored": 0}
    assert counts(device.donate(earlier + refused)) == [2, 0, 4]
    assert counts(device.donate(earlier)) == [0, 2, 0]
    assert counts(person.pair().donate([*earlier, *visits(clock, "c.com", days_ago=3)])) == [1, 2, 0]
    assert check_in(device)["history"]["stored"] == 2
    assert device.upload([{**earlier[0], "kind": "navigation"}]).json["refused"] == 1

    with app.app_context():
        table = visits_of(person.id)
        coverage.catch_up()
        assert coverage.visits_by_day(person.id).total() == 1
        assert min(coverage.visits_by_day(person.id)) >= joined // DAY_MS
        assert not withholding.vanished_events()
    assert table["url"].tolist() == ["a.com", "b.com", "c.com", "now.com"]
    assert table["source"].tolist() == ["history"] * 3 + ["recorded"]
    assert table["dwell"].fillna(-1).tolist() == [-1, -1, -1, 10]
    assert not faults(app)


@only_sqlite
@offering
def test_history_needs_a_yes_an_own_browser_and_a_running_consent(app, clock):
    box = next(
        line
        for line in join(app).app.test_client().get("/join/main").text.splitlines()
        if '"history"' in line
    )
    assert "30 days" in box
    assert "checked" not in box
    paused = join(app, choices=["history"])
    devices = [join(app).pair(), join(app, choices=["history"]).pair(shared=True), paused.pair()]
    on_person(paused, pausing.pause, "participant")
    for device in devices:
        assert check_in(device)["history"] is None
        assert device.donate(visits(clock, "a.com")).json["error"] == "outside_consent"


@only_sqlite
@offering
def test_clock_that_is_behind_brings_in_no_page_from_after_the_enrolment(app, clock):
    person = join(app, choices=["history"])
    device, behind = person.pair(), -DAY_MS
    clock.advance(minutes=30)
    pages = visits(clock, "before.com", days_ago=2) + visits(clock, "paused.com", days_ago=1)
    assert device.donate(pages, sent_at=clock.now + behind).json["error"] == "clock_in_doubt"
    assert counts(device.donate(pages, sent_at=clock.now + behind, skew=behind)) == [1, 0, 1]
    assert stored_urls(person) == ["before.com"]
    assert not faults(app)


@offering
def test_deleted_history_never_returns_and_taking_the_choice_back_leaves_none(app, clock):
    person = join(app, choices=["history"])
    device, earlier = person.pair(), visits(clock, "a.com", "b.com", "c.com")
    device.upload(browse(clock, "now.com"))
    device.donate(earlier[:2])
    for site in ("b.com", "c.com"):
        on_person(person, delete, Selection(site=site), "participant")
    assert counts(device.donate(earlier)) == [0, 1, 2]
    assert stored_urls(person) == ["now.com", "a.com"]

    person.submit("/me/consent", "/me/retract", choice="history")
    assert stored_urls(person) == ["now.com"]
    assert stored_events(person)["number"].min() == 1
    assert device.donate(earlier).status_code == 403
    assert not faults(app)


@only_sqlite
def test_adding_history_forces_reconsent_and_it_still_ends_at_the_enrolment(app, person, device, clock):
    joined = clock.now
    with app.app_context():
        assert "history_days" not in stored_policy(on_study(app, offered_version).policy_digest).to_dict()
    clock.advance(days=5)
    assert amend(app, capture={"history_days": 30}) == "reconsent"
    assert check_in(device)["history"] is None
    assert "donate earlier history" in words(person.sign_in().get("/me/amendment"))
    person.submit("/me/amendment", decision="agree", choices=["history"])
    assert check_in(device)["history"]["end"] == joined - 1
    assert counts(device.donate(visits(clock, "a.com") + visits(clock, "b.com", days_ago=2))) == [1, 0, 1]
    clock.advance(days=1)
    assert amend(app, capture={"history_days": 0}) != "reconsent"
    assert check_in(device)["history"] is None
    assert not faults(app)


@only_sqlite
@offering
def test_reconciliation_finds_history_without_a_yes_or_outside_its_period(app, clock, monkeypatch):
    unwilling, willing = join(app), join(app, choices=["history"])
    monkeypatch.setattr(donation, "_donatable", lambda _: range(clock.now + 1))
    for person in (unwilling, willing):
        person.pair().donate(visits(clock, "a.com", "b.com") + visits(clock, "old.com", days_ago=31))
    assert set(faults(app)) == {(unwilling.id, Fault.OUT_OF_TIME, 3), (willing.id, Fault.OUT_OF_TIME, 1)}


@only_sqlite
@offering
def test_dashboard_lists_history_however_it_is_read(app, clock, monkeypatch):
    person = join(app, choices=["history"])
    device = person.pair()
    for turn in range(6):
        device.upload(browse(clock, "now.com", f"now{turn}.com"))
        device.donate(visits(clock, *["earlier.com"] * 5, days_ago=20 - turn))
    pages = ("/me", "/me/visits", "/me/data/visits.csv")
    whole = [words(person.get(page)).lstrip("\ufeff") for page in pages]
    assert "earlier.com" not in whole[0]
    assert whole[1].count("Earlier history") == whole[2].count('"history"') == 30
    monkeypatch.setattr(windows, "EVENTS_AT_ONCE", 12)
    assert [words(person.get(page)).lstrip("\ufeff") for page in pages] == whole


@only_sqlite
@offering
def test_exports_say_which_visits_are_history_or_leave_them_out(app, clock, tmp_path):
    person = join(app, choices=["history"])
    device = person.pair()
    device.upload(browse(clock, "now.com"))
    device.donate(
        [
            {"time": (clock.now // DAY_MS - 5) * DAY_MS + turn, "offset": 0, "url": "a.com"}
            for turn in range(3)
        ]
    )
    for profile in ("pseudonymous", "deidentified"):
        table = rows(export(app, tmp_path / profile, profile=profile))
        assert table["source"].tolist() == ["history"] * 3 + ["recorded"]
        assert table["dwell"].isna().tolist() == [True] * 3 + [False]
    visits_table = cp.read(tmp_path / "pseudonymous")
    figures = ["visits_per_day", "seconds_per_day"]
    assert cp.summarize(visits_table, diet=True)[figures].to_numpy().tolist() == [[1, 10]]
    by_source = cp.summarize(visits_table, by="source", diet=True).set_index("source")[figures]
    assert by_source.fillna(-1).T.to_dict("list") == {"history": [3, -1], "recorded": [1, 10]}
    measures = rows(export(app, tmp_path / "measures", profile="measures"), "measures").set_index("class")
    assert measures.loc["all", ["visits_per_day", "seconds_per_day"]].tolist() == [1, 10]
