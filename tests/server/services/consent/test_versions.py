"""From draft to approval, through amendments, to the study's close."""

import re
from datetime import date, timedelta

import pytest

from clickprint_consent.starters import EXAMPLE, change_study
from clickprint_server.core.clock import as_datetime
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.consent.grants import consent_of
from clickprint_server.services.studies import lifecycle, versions
from tests.server.browsing import browse, stored_events, stored_urls
from tests.server.scenes import amend, check_in, faults, join, logged, on_person, on_study, words
from tests.studies import only_sqlite


def day(clock, days):
    return as_datetime(clock.now).date() + timedelta(days)


def notices(device):
    return [notice["kind"] for notice in device.check_in().json["notices"]]


@only_sqlite
def test_new_study_is_rehearsed_checked_packed_and_opened(cli, tmp_path, start_app, clock):
    folder, packet = tmp_path / "deployment", tmp_path / "packet.html"
    at = ("--dir", folder)
    assert "clickprint study packet" in cli("init", folder).out
    check = cli("study", "check", *at)
    assert (check.status, "fill in study.purpose" in check.out) == (1, True)
    for command in (["approve", "--protocol", "P-1"], ["activate"]):
        refusal = cli("study", *command, *at)
        assert (refusal.status, "not complete" in refusal.err) == (2, True)

    app = start_app(folder)
    assert "This is a rehearsal" in ScriptedPerson(app).get("/join/main").text
    tester = join(app)
    device = tester.pair()
    assert device.upload(browse(clock, "example.com", seconds=0)).json["stored"] == 3

    change_study(folder / "studies" / "main", EXAMPLE, {"dashboard": {"debriefing": "What we really asked."}})
    assert cli("study", "check", *at).status == cli("study", "packet", *at, "--out", packet).status == 0
    titles = " ".join(re.findall(r"<h3>\d+\. (.*?)</h3>", packet.read_text(encoding="utf-8")))
    for screen in (
        "not taking part",
        "Set up your",
        "Receipt",
        "withdraw",
        "is erased",
        "extension",
        "Beleg",
    ):
        assert screen in titles
    assert "What we really asked." in packet.read_text(encoding="utf-8")
    assert cli("study", "approve", *at, "--exempt").status == cli("study", "activate", *at).status == 0
    assert cli("study", "approve", *at, "--exempt").status == 2

    clock.advance(minutes=60)
    assert device.check_in().json["status"] == "completed"
    assert [row["id"] for row in cli("participants", *at, "--json").json] == []
    assert "This is a rehearsal" not in ScriptedPerson(app).get("/join/main").text
    cli("audit", "bundle", *at, "--out", tmp_path / "bundle")
    assert tester.id not in (tmp_path / "bundle" / "participants.csv").read_text(encoding="utf-8")
    assert cli("audit", "verify", tmp_path / "bundle", "--key", packet, "--earlier", packet).status == 0
    assert faults(app) == []


@only_sqlite
def test_dates_that_cannot_be_an_approvals_are_refused(cli, folder):
    change_study(folder / "studies" / "main", {"capture": {"titles": True}})
    for dates in (["--on", date.today() + timedelta(3)], ["--expires", "2020-01-01"], ["--on", "01/02/2026"]):
        assert cli("study", "approve", "--dir", folder, "--protocol", "P", *dates).status == 2
    assert "page titles are recorded" in cli("study", "check", "--dir", folder).out
    forced = cli("study", "approve", "--dir", folder, "--protocol", "P", "--amendment", "editorial")
    assert "reconsent, which is forced" in forced.out


@only_sqlite
def test_amendment_keeps_the_approvals_number_and_expiry(app, cli, folder, device, clock):
    assert cli("study", "renew", "--dir", folder, "--expires", day(clock, 10)).status == 0
    change_study(folder / "studies" / "main", {"capture": {"titles": True}})
    assert cli("study", "approve", "--dir", folder, "--amendment", "notify").status == 0
    assert cli("study", "activate", "--dir", folder).status == 0
    assert f"Version 2 is active (TEST-1, {day(clock, 10)})" in cli("study", "check", "--dir", folder).out
    clock.advance(days=12)
    assert device.check_in().json["status"] == "suspended"


def test_widening_holds_for_a_person_only_from_their_new_consent(app, person, device, clock):
    assert amend(app, "editorial", capture={"url_detail": "path"}) == "reconsent"
    assert notices(device) == ["reconsent"]
    assert "More of each address would be recorded" in words(person.get("/me/amendment"))
    check_in(device)
    device.upload(browse(clock, "a.example.com", "a.example.com/early"))
    queued = browse(clock, "b.example.com/queued")

    clock.advance(seconds=1)
    person.submit("/me/amendment", decision="agree")
    # The device has not heard of the new grant yet.
    device.upload(queued + browse(clock, "c.example.com/later"))
    assert stored_urls(person) == ["a.example.com", "c.example.com/later"]
    assert notices(device) == faults(app) == []


def test_declining_new_terms_keeps_the_old_and_is_not_asked_again(app, person, device):
    policy = device.check_in().json["grant"]["policy"]
    amend(app, capture={"titles": True})
    person.submit("/me/amendment", decision="decline")
    amend(app, "editorial", study={"researcher": "The team"})
    state = device.check_in().json
    assert (state["status"], state["grant"]["policy"], state["notices"]) == ("active", policy, [])
    assert 'id="agree"' in person.get("/me/amendment").text


def test_narrowing_holds_for_everybody_at_once_and_is_only_notified(app, person, device, clock):
    before = browse(clock, "a.example.net")
    clock.advance(seconds=1)
    assert amend(app, capture={"excluded_sites": ["example.net"]}) == "notify"
    device.upload(before + browse(clock, "b.example.net", "b.example.com"))
    assert stored_urls(person) == ["a.example.net", "b.example.com"]
    assert notices(device) == ["amendment"]
    person.submit("/me/amendment", decision="seen")
    assert notices(device) == faults(app) == []


def test_data_keeps_the_permissions_that_it_was_collected_under(app):
    def permissions(person, group=None):
        consent = on_person(person, consent_of)
        shareable = consent.shareable([group] if group else ["share", "firms"], "measures")
        return [index in shareable for index in range(len(consent.spans))]

    share, firms = (
        {"name": "share", "who": "Researchers"},
        {"name": "firms", "who": "Firms", "optional": False},
    )
    amend(app, recipients=[share])
    early, late = join(app, choices=["share"]), join(app)
    amend(app, recipients=[share, firms])
    for person in (early, late):
        person.submit("/me/amendment", decision="agree", choices=["share"])
    assert permissions(late, "share") == permissions(early, "firms") == permissions(early) == [False, True]
    assert permissions(early, "share") == [True, True]

    early.submit("/me/consent", "/me/retract", choice="share")
    amend(app, recipients=[share])
    assert permissions(early, "share") == permissions(late, "firms") == [False, False]


def test_extending_the_end_widens_nobodys_consent(app, cli, folder, clock):
    amend(app, study={"ends": day(clock, 2)})
    person = join(app)
    device = person.pair()
    until = device.check_in().json["grant"]["until"]
    change_study(folder / "studies" / "main", {"study": {"ends": day(clock, 20)}})
    cli("study", "check", "--dir", folder)
    assert device.check_in().json["grant"]["until"] == until

    assert amend(app) == "reconsent"
    clock.advance(days=4)
    assert device.upload(browse(clock, "unagreed.example.com")).json["stored"] == 0
    assert (device.check_in().json["status"], "reconsent" in notices(device)) == ("completed", True)
    person.sign_in().submit("/me/amendment", decision="agree")
    assert check_in(device)["status"] == "active"
    device.upload(browse(clock, "agreed.example.com"))
    assert (stored_urls(person), faults(app)) == (["agreed.example.com"], [])


def test_each_person_is_recorded_for_the_agreed_days_only(app, clock):
    amend(app, study={"days": 7})
    early = join(app).pair()
    clock.advance(days=5)
    late = join(app).pair()
    clock.advance(days=3)
    answers = [device.upload(browse(clock, "example.com")).json for device in (early, late)]
    assert [(answer["status"], answer["stored"]) for answer in answers] == [("completed", 0), ("active", 3)]


@pytest.mark.parametrize("cause", ["lapse", "suspension"])
def test_nothing_from_a_lapse_or_a_suspension_is_ever_stored(app, clock, cause):
    on_study(app, versions.renew, "test", on=day(clock, 0), expires=day(clock, 1 if cause == "lapse" else 99))
    person = join(app)
    device, before = person.pair(), browse(clock, "before.example.com")
    clock.advance(days=3)
    if cause == "suspension":
        on_study(app, lifecycle.suspend, "test")
    during = browse(clock, "during.example.com")
    assert device.check_in().json["status"] == "suspended"
    assert ScriptedPerson(app).get("/join/main").status_code == 403

    clock.advance(seconds=1)
    if cause == "suspension":
        on_study(app, lifecycle.resume, "test")
    else:
        on_study(app, versions.renew, "test", on=day(clock, 0), expires=None)
    device.upload(before + during + browse(clock, "after.example.com"))
    assert (stored_urls(person), faults(app)) == (["before.example.com", "after.example.com"], [])


def test_closing_ends_recording_for_good_and_deletes_nothing(app, cli, folder, person, device, clock):
    device.upload(browse(clock, "example.com", seconds=0))
    assert [
        cli("study", command, "--dir", folder).status
        for command in ("resume", "suspend", "suspend", "resume")
    ] == [2, 0, 2, 0]
    assert cli("study", "close", "--dir", folder, "--yes").status == 0
    clock.advance(minutes=60)
    assert device.upload(browse(clock, "example.org")).json["status"] == "completed"
    assert len(stored_events(person)) == 3
    assert cli("study", "close", "--dir", folder, "--yes").status == 2
    assert logged(app, "study_closed")[0]["actor"].startswith("command:")
