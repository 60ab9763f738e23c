"""Coverage, silence, losses and clocks, as a coordinator sees them."""

import csv
import io
import re

import pytest

from clickprint_consent.states import DAY_MS
from clickprint_server.core.clock import as_datetime
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.operations.tasks import COVERAGE
from clickprint_server.services.monitoring import coverage
from tests.server.browsing import browse
from tests.server.scenes import amend
from tests.server.staff import CONSOLE, log_bodies, staff_member
from tests.server.web.reading import text
from tests.studies import activate_study, only_sqlite

PEOPLE = f"{CONSOLE}/participants"


@pytest.fixture
def clock(clock):
    clock.now += DAY_MS - clock.now % DAY_MS + DAY_MS // 2
    return clock


def days_of(app, person):
    page = staff_member(app, "coordinator").get(f"{PEOPLE}/{person.id}")
    return re.findall(r"<title>[^<]*: (\w+)</title></rect>", page.text)


def group(coordinator, name):
    return re.findall(r'<a class="id"[^>]*>([^<]+)', coordinator.get(f"{PEOPLE}?group={name}").text)


def test_quiet_paused_and_silent_days_are_told_apart(app, person, device, clock):
    device.upload(browse(clock, "example.com"))
    for report in ({}, {"paused": True}, None, {}):
        clock.advance(days=1)
        if report is not None:
            device.check_in(**report)
            device.check_in()
    assert days_of(app, person) == ["browsing", "quiet", "paused", "silent", "quiet"]
    totals = re.findall(
        r"<td>(\d) browsing, (\d) quiet, (\d) paused, (\d) silent",
        staff_member(app, "analyst").get(CONSOLE).text,
    )
    assert ["".join(day) for day in reversed(totals)] == ["1000", "0100", "0010", "0001", "0100"]


def test_late_uploads_count_for_the_local_days_on_which_they_happened(app, person, device, clock):
    events = browse(clock, "example.com")
    clock.advance(days=1, minutes=120)
    events += [event | {"offset": 660} for event in browse(clock, "example.com")]
    clock.advance(days=1)
    device.upload(events)
    assert days_of(app, person) == ["browsing", "silent", "browsing", "silent"]


def test_each_visit_is_counted_once_however_the_counting_is_split(app, person, device, clock):
    for _ in range(3):
        device.upload(browse(clock, "a.com", "b.com"))
    with app.app_context():
        assert not coverage.catch_up(budget=503)
        assert coverage.catch_up()
        COVERAGE.run()
        assert list(coverage.visits_by_day(person.id).values()) == [6]


@pytest.mark.study(recruiting={"mode": "panel"})
def test_the_funnel_and_the_groups_name_who_needs_attention(app, clock):
    ScriptedPerson(app).get("/join/main?PROLIFIC_PID=looked")
    names = ("unpaired", "silent", "lossy", "skewed", "gone")
    people = {name: ScriptedPerson(app).join(f"/join/main?PROLIFIC_PID={name}") for name in names}
    devices = {name: people[name].pair() for name in names[1:]}
    people["gone"].submit("/me/withdraw", "/me/stop")
    clock.advance(days=4)
    devices["lossy"].upload(browse(clock, "example.com"), first=8, gap=7)
    devices["lossy"].check_in(dropped=7, paused=True)
    devices["skewed"].check_in(sent_at=clock.now - 2 * 3_600_000)

    coordinator = staff_member(app, "coordinator")
    overview = text(coordinator.get(CONSOLE))
    assert "Opened the link 6 Agreed 5 Connected a browser 4 Made a first upload 1" in overview
    assert "7 dropped, 0 refused" in overview
    assert "Silent 2 people to remind" in overview
    expected = {
        "unconnected": "unpaired",
        "lost": "lossy",
        "paused": "lossy",
        "clock": "skewed",
        "withdrawn": "gone",
    }
    for name, who in expected.items():
        assert group(coordinator, name) == [people[who].id]
    assert "2 h behind" in text(coordinator.get(PEOPLE))

    assert log_bodies(app, "identity_lookup") == []
    reminders = coordinator.submit(PEOPLE, f"{PEOPLE}/list", group="silent").text
    assert {row["panel_id"] for row in csv.DictReader(io.StringIO(reminders))} == {"unpaired", "silent"}
    assert [body["actor"] for body in log_bodies(app, "identity_lookup")] == ["staff:coordinator of main"]
    for typed in (" lossy ", people["lossy"].id.lower()):
        assert coordinator.submit(PEOPLE, f"{PEOPLE}/find", id=typed).request.path.endswith(
            people["lossy"].id
        )


@pytest.mark.study(active=False)
def test_before_the_study_opens_the_overview_says_how_to_open_it(app):
    coordinator = staff_member(app, "coordinator")
    assert "and activate the study" in text(coordinator.get(CONSOLE))
    assert "Needs attention Nothing does." in text(coordinator.get(CONSOLE))
    with app.app_context():
        activate_study()
    assert "and activate the study" not in text(coordinator.get(CONSOLE))


def test_check_ins_before_the_first_upload_move_to_their_local_days(app, clock):
    clock.advance(minutes=150)
    person = ScriptedPerson(app).join("/join/main")
    device = person.pair()
    # At 14:30 UTC it is already the next day, eleven hours to the east.
    device.check_in(paused=True)
    clock.advance(days=1)
    device.check_in()
    clock.advance(days=1)
    device.upload([event | {"offset": 660} for event in browse(clock, "example.com")])
    assert days_of(app, person) == ["paused", "quiet", "browsing"]


@only_sqlite
def test_the_funnel_says_which_steps_count_browsers(app):
    assert "“Opened the link” count browsers" in text(staff_member(app, "analyst").get(CONSOLE))


@only_sqlite
def test_resuming_under_a_lapsed_approval_says_that_nothing_is_recorded(app, clock):
    amend(app, expires=as_datetime(clock.now).date(), study={"name": "Renamed"})
    staff_member(app, "administrator").submit(f"{CONSOLE}/state", action="suspend")
    clock.advance(days=2)
    page = text(staff_member(app, "administrator").submit(f"{CONSOLE}/state", action="resume"))
    assert "nothing is recorded" in page
    assert "clickprint study renew" in page


@only_sqlite
def test_paused_takes_all_of_a_persons_browsers_into_account(app, person, clock):
    laptop, desktop = person.pair(), person.pair()

    def groups_after(device, paused):
        clock.advance(minutes=1)
        device.check_in(paused=paused)
        coordinator = staff_member(app, "coordinator")
        return [name for name in ("paused", "partly_paused") if group(coordinator, name)]

    assert groups_after(laptop, True) == groups_after(desktop, False) == ["partly_paused"]
    assert groups_after(desktop, True) == ["paused"]
    assert groups_after(desktop, False) == ["partly_paused"]
    clock.advance(days=10)
    assert groups_after(laptop, True) == ["paused"]
