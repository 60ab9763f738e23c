import pytest

from clickprint_server.core.clock import as_datetime
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.participants import identities
from clickprint_server.services.participants.enrolment import by_id
from clickprint_server.services.withdrawal.deletion import Selection, delete
from tests.server.browsing import browse, stored_events, stored_urls, visits_of
from tests.server.scenes import join, logged, on_person
from tests.server.staff import CONSOLE, staff_member


def test_stop_keeps_earlier_events_and_refuses_later_ones(person, device, clock):
    before = browse(clock, "before.example.com")
    person.submit("/me/withdraw", "/me/stop")
    clock.advance(seconds=1)
    answer = device.upload(before + browse(clock, "after.example.com")).json
    assert (answer["status"], answer["refused"]) == ("stopped", 3)
    assert stored_urls(person) == ["before.example.com"]
    assert device.check_in().json["grant"] is None


def test_events_from_before_a_stop_are_accepted_for_thirty_days(device, clock):
    first, second = browse(clock, "a.example.com"), browse(clock, "b.example.com")
    device.post("/withdrawals", action="stop")
    clock.advance(days=29)
    assert device.upload(first).json["stored"] == 3
    clock.advance(days=2)
    assert device.upload(second).json["error"] == "outside_consent"


def test_upload_after_erasure_is_refused(app, cli, folder, person, device, clock):
    other = ScriptedPerson(app).join("/join/main")
    other.pair().upload(browse(clock, "example.org"))
    device.upload(browse(clock, "example.com"))
    assert 'id="erased"' in person.submit("/me/erase").text

    refusal = device.upload(browse(clock, "example.com"))
    assert (refusal.status_code, refusal.json["error"]) == (410, "erased")
    assert stored_events(person).empty
    assert stored_urls(other) == ["example.org"]
    assert not (folder / "keys" / "browsing" / f"{person.id}.key").exists()
    assert {"id": person.id, "status": "erased", "events": 0} in cli(
        "participants", "--dir", folder, "--json"
    ).json


def test_staff_erase_on_request(cli, folder, person, device):
    assert cli("erase", person.id, "--dir", folder, "--yes").status == 0
    assert device.check_in().status_code == 410
    assert cli("erase", "nobody", "--dir", folder, "--yes").status == 2


def test_deletion_covers_queued_events_and_lengthens_no_neighbour(app, person, device, clock):
    device.upload(browse(clock, "example.org", "shop.example.com"))
    queued = browse(clock, "example.com")
    with app.app_context():
        delete(by_id(person.id), Selection(site="example.com", end=clock.now), "participant")
    clock.advance(seconds=1)
    device.upload(queued + browse(clock, "later.example.com"))
    with app.app_context():
        visits = visits_of(person.id)
    assert visits["url"].tolist() == ["example.org", "later.example.com"]
    assert visits["dwell"].tolist() == [10, 10]


def test_pause_from_the_dashboard_holds_for_a_device_that_never_hears_of_it(app, person, device, clock):
    before = browse(clock, "before.example.com")
    person.submit("/me/withdraw", "/me/pause")
    clock.advance(seconds=1)
    during = browse(clock, "during.example.com")
    assert device.check_in().json["status"] == "suspended"
    clock.advance(seconds=1)
    person.submit("/me/withdraw", "/me/resume")
    device.upload(before + during + browse(clock, "after.example.com"))
    assert stored_urls(person) == ["before.example.com", "after.example.com"]


def test_recovery_code_reaches_every_action_after_uninstalling(app, person, device, clock):
    device.upload(browse(clock, "example.com"))
    elsewhere = ScriptedPerson(app)
    elsewhere.recovery_code = person.recovery_code.lower().replace("-", " ")
    elsewhere.sign_in()
    for action in ("pause", "resume", "stop", "resume", "erase"):
        assert "<textarea" not in elsewhere.submit("/me/withdraw", f"/me/{action}").text
    assert [len(logged(app, kind)) for kind in ("pause", "resume", "stop", "erasure")] == [1, 1, 1, 1]


def test_staff_carry_out_each_request_in_the_console_under_their_name(app, person, device, clock):
    on_person(person, identities.store, "panel-1")
    device.upload(browse(clock, "www.example.com", "example.org"))
    staff = staff_member(app, "coordinator", name="carer")
    [page] = {
        staff.submit(f"{CONSOLE}/requests", who=who).request.path
        for who in (person.id, person.recovery_code, "panel-1")
    }
    assert staff.submit(page, action="erase").status_code == 400
    assert (
        "example.org"
        not in staff.submit(page, action="delete", site="https://Example.com/", confirmed="on").text
    )
    assert stored_urls(person) == ["example.org"]
    for action in ("pause", "resume", "stop", "erase"):
        last = staff.submit(page, action=action, confirmed="on")
    assert "/erased/" in last.text
    kinds = ("identity_lookup", "deletion", "pause", "resume", "stop", "erasure")
    assert [["carer" in body["actor"] for body in logged(app, kind)] for kind in kinds] == [[True]] * 6


@pytest.mark.study(capture={"url_detail": "domain"})
def test_staff_carry_out_each_request_on_the_command_line(app, cli, folder, clock):
    def run(action, *options):
        return cli("withdraw", action, person.id, "--dir", folder, "--yes", *options)

    person = join(app, choices=["share"])
    person.pair().upload(browse(clock, "example.com", "example.org", seconds=0))
    today = as_datetime(clock.now).date()
    for mistake in (
        [],
        ["--from", "01/02/2026"],
        ["--site", "not a site"],
        ["--from", today, "--to", "2020-01-01"],
    ):
        assert run("delete", *mistake).status == 2
    run("delete", "--site", "shop.example.com")
    assert stored_urls(person) == ["example.org"]
    run("delete", "--from", today, "--to", today)
    assert stored_urls(person) == []
    assert [run("retract", "--choice", "share").status for _ in range(2)] == [0, 2]
    assert [run(action).out.split()[-1] for action in ("pause", "resume", "stop")] == [
        "suspended.",
        "active.",
        "stopped.",
    ]
