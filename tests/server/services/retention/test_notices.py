"""Nothing is destroyed unannounced: wrong clocks and mistyped settings, against the real commands."""

import io
import time
from urllib.parse import urlsplit

import pytest

from clickprint_consent.starters import change_study
from clickprint_consent.states import DAY_MS, months_after
from clickprint_server.core.clock import as_date
from clickprint_server.core.settings import write_settings
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.operations.tasks import BACKUPS, MIRROR, RECONCILIATION, RETENTION
from clickprint_server.services.participants import identities
from clickprint_server.services.retention_dates import running_time
from tests.rig.studies import spawn
from tests.server.browsing import browse, stored_urls
from tests.server.running import run_for, run_tasks
from tests.server.scenes import amend, join, logged, on_person
from tests.server.staff import CONSOLE, staff_member
from tests.server.web.reading import text
from tests.studies import only_sqlite, serving, wait_for

ALL_TASKS = (RETENTION, MIRROR, BACKUPS, RECONCILIATION)
TOKEN = "a-token-that-is-long-enough"
short = pytest.mark.study(retention={"identity_months": 2, "browsing_months": 3, "consent_months": 6})


@pytest.fixture
def folder(folder, tmp_path):
    write_settings(folder, metrics_token=TOKEN, backup_dir=str(tmp_path / "daily"))
    return folder


@pytest.fixture
def command(cli, folder, clock, monkeypatch):
    """Run a command by the test's clock, with somebody who types ``answer``."""
    monkeypatch.setattr(time, "time_ns", lambda: clock.now * 1_000_000)

    def run(*arguments, answer=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        return cli(*arguments, "--dir", folder)

    return run


@pytest.fixture
def browsed(person, device, clock):
    on_person(person, identities.store, "panel-1")
    device.upload(browse(clock, "example.com"))


def held(person):
    return on_person(person, identities.own), stored_urls(person)


EVERYTHING = ("panel-1", ["example.com"])


@pytest.fixture
def announced(folder, start_app, command, caplog):
    """Whether the console, doctor, the log and the metrics each announce the end of the browsing."""

    def look():
        caplog.clear()
        run_tasks(app := start_app(folder), RETENTION)
        metrics = app.test_client().get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        said = (
            text(staff_member(app, "analyst").get(CONSOLE)),
            command("doctor").out,
            " ".join(getattr(record, "notice", "") for record in caplog.records),
        )
        return [*("The browsing of 1 participant" in words for words in said), 'what="browsing"' in metrics]

    return look


@pytest.mark.usefixtures("browsed")
def test_clock_far_ahead_locks_the_data_and_putting_it_right_unlocks_it(
    app, command, person, clock, tmp_path, announced
):
    clock.advance(days=1100)
    run_for(app, clock, days=6)
    assert announced() == [True] * 4
    for refused in (command("export", "--out", tmp_path / "export"), command("sessions")):
        assert refused.status == 2
        assert all(words in refused.err for words in ("retention date", "clock", "clickprint expire"))
    people = f"{CONSOLE}/participants"
    assert "Locked" in text(staff_member(app, "coordinator").submit(people, f"{people}/list"))
    assert "example.com" in person.sign_in().get("/me/visits").text

    clock.advance(days=-1100)
    assert command("sessions").status == 0
    assert announced() == [False] * 4
    # The same accident again has its own seven days.
    clock.advance(days=1100)
    run_for(app, clock, days=6)
    assert (held(person), logged(app, "expiry")) == (EVERYTHING, [])
    run_for(app, clock, days=1)
    assert len(logged(app, "expiry")) == 2


@only_sqlite
@pytest.mark.usefixtures("browsed")
def test_no_change_of_the_clock_shortens_a_notice(app, person, clock):
    for _ in range(10):
        clock.advance(days=1100)
        run_tasks(app, RETENTION)
    assert held(person) == EVERYTHING


@short
@pytest.mark.usefixtures("browsed")
def test_leap_of_the_clock_does_not_use_a_notice_that_has_run(app, person, clock):
    run_for(app, clock, days=45)
    clock.advance(days=1100)
    run_tasks(app, *ALL_TASKS)
    assert held(person) == EVERYTHING


@only_sqlite
def test_running_time_counts_once_for_two_collectors_and_not_while_none_runs(folder, start_app, monkeypatch):
    def count(app, minute):
        monkeypatch.setattr(time, "monotonic", lambda: minute * 60)
        with app.app_context():
            return running_time.count() // 60_000

    first, second, restarted = (start_app(folder) for _ in range(3))
    turns = [
        (first, 0),
        (second, 0),
        (first, 60),
        (second, 61),
        (first, 120),
        (restarted, 900),
        (restarted, 910),
    ]
    assert [count(*turn) for turn in turns] == [0, 0, 60, 61, 120, 120, 130]


@short
@only_sqlite
@pytest.mark.usefixtures("browsed")
def test_in_normal_running_it_is_announced_30_days_ahead_and_goes_on_the_day(
    app, command, person, clock, announced
):
    due = months_after(clock.now, 3)
    assert f"The browsing will be destroyed after {as_date(due)}." in command("study", "close", "--yes").out
    clock.now = due - 31 * DAY_MS
    assert announced() == [False] * 4
    clock.now = due - 30 * DAY_MS + 1
    assert announced() == [True] * 4
    run_for(app, clock, days=29)
    clock.now = due
    run_tasks(app, RETENTION)
    assert (stored_urls(person), command("sessions").status) == (["example.com"], 0)
    clock.now += 1
    run_tasks(app, RETENTION)
    assert held(person) == (None, [])


@only_sqlite
@pytest.mark.usefixtures("browsed")
def test_operator_confirms_what_is_overdue_and_a_participant_needs_nobody(app, command, person, clock):
    other = join(app)
    other.pair().upload(browse(clock, "example.org"))
    assert command("expire", "--yes").out == "Nothing is past its date.\n"
    clock.advance(days=800)
    other.sign_in().submit("/me/erase")
    assert stored_urls(other) == []
    declined = command("expire", answer="n\n")
    assert (declined.status, str(as_date(clock.now)) in declined.out, held(person)) == (1, True, EVERYTHING)
    assert command("expire", answer="y\n").status == 0
    assert held(person) == (None, [])
    assert logged(app, "consent")


@only_sqlite
@pytest.mark.usefixtures("browsed")
def test_mistyped_retention_asks_first_and_can_be_put_right(app, command, folder, person, clock):
    def approve(months):
        change_study(folder / "studies" / "main", {"retention": {"browsing_months": months}})
        return command("study", "check").out, command("study", "approve").out

    amend(app, study={"ends": as_date(clock.now)})
    clock.advance(days=100)
    assert all("which has passed" in printed for printed in approve(2))
    assert command("study", "activate").status == 1
    assert command("sessions").status == 0
    assert command("study", "activate", "--yes").status == 0
    run_for(app, clock, days=2)
    assert "amend" in command("sessions").err
    approve(24)
    assert command("study", "activate").status == 0
    run_for(app, clock, days=8)
    assert (command("sessions").status, held(person)) == (0, EVERYTHING)


@only_sqlite
@pytest.mark.study(study={"ends": "2090-12-31"})
@pytest.mark.parametrize("typo", [{"ends": "2080-12-31"}, {"days": 3}])
def test_mistyped_end_asks_first_and_correcting_it_needs_no_reconsent(app, command, folder, device, typo):
    path = folder / "studies" / "main" / "study.toml"
    right = path.read_text()
    change_study(path.parent, {"study": typo})
    command("study", "approve")
    asked = command("study", "activate", answer="n\n")
    assert (asked.status, "nearer" in asked.out, "--yes" in asked.out) == (1, True, True)
    path.write_text(right)
    assert command("study", "approve").status == 0
    assert "Recording ends on 2090-12-31." in command("study", "activate").out
    state = device.check_in().json
    assert str(as_date(state["grant"]["until"])) == "2090-12-31"
    assert "reconsent" not in str(state["notices"])


@only_sqlite
@pytest.mark.study(retention={"identity_months": 0})
@pytest.mark.usefixtures("browsed")
def test_study_with_no_end_loses_nothing_while_in_touch_and_is_warned_once_silent(app, person, device, clock):
    for _ in range(3):
        run_for(app, clock, days=20)
        device.check_in()
        assert 'id="destruction"' not in staff_member(app, "analyst").get(CONSOLE).text
    run_for(app, clock, days=2)
    assert "panel ids of 1 participant" in text(staff_member(app, "analyst").get(CONSOLE))
    assert held(person) == EVERYTHING
    run_for(app, clock, days=30)
    assert held(person) == (None, ["example.com"])


@only_sqlite
@pytest.mark.usefixtures("browsed")
def test_clock_ahead_takes_no_archive_and_stops_no_daily_task(app, command, clock, tmp_path):
    def done():
        run_tasks(app, *ALL_TASKS)
        return len(list((tmp_path / "daily").glob("*.zip"))), len(logged(app, "reconciliation"))

    counts = []
    for days in (0, 1, 1100, -1100, 1):
        clock.advance(days=days, seconds=1)
        counts.append(done())
        if days == 1100:
            assert "clickprint expire" in command("doctor").out
    assert counts == [(1, 0), (2, 1), (3, 2), (4, 3), (5, 4)]


@short
@pytest.mark.usefixtures("browsed")
def test_contact_under_a_clock_that_was_ahead_keeps_nothing_past_its_date(app, person, device, clock):
    right = clock.now
    clock.advance(days=50)
    device.check_in(sent_at=right)
    run_tasks(app, RETENTION)
    clock.now = right + DAY_MS
    run_tasks(app, RETENTION)
    assert "Wrong clock" not in text(staff_member(app, "analyst").get(CONSOLE))
    run_for(app, clock, days=70)
    run_for(app, clock, days=24)
    assert held(person) == (None, [])


@short
@only_sqlite
@pytest.mark.parametrize("days_back", [40, 20_000])
@pytest.mark.usefixtures("browsed")
def test_clock_that_was_behind_brings_no_date_nearer(app, command, device, clock, days_back):
    clock.advance(days=45)
    device.check_in()
    run_tasks(app, RETENTION)
    dates = command("study", "check").out
    for days in (-days_back, days_back):
        clock.advance(days=days)
        run_tasks(app, RETENTION)
        assert ("Put the clock right" in command("doctor").out) == (days < -45)
    assert command("study", "check").out == dates


@only_sqlite
def test_no_rate_limit_or_sign_in_outlasts_a_clock_that_was_ahead(app, person, device, clock):
    clock.advance(days=1100)
    analyst, link = staff_member(app, "analyst"), device.post("/sign-in-links").json["url"]
    statuses = [person.submit("/sign-in", recovery_code="wrong").status_code for _ in range(11)]
    clock.advance(days=-1100)
    assert statuses[-1] == 429
    assert person.submit("/sign-in", recovery_code="wrong").status_code != 429
    assert analyst.get(CONSOLE).request.path != CONSOLE
    assert "used or too old" in ScriptedPerson(app).get(urlsplit(link).path).text


@only_sqlite
@pytest.mark.usefixtures("browsed")
def test_collector_that_starts_1100_days_ahead_destroys_nothing(folder, person, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        f"import time; real = time.time_ns; time.time_ns = lambda: real() + {1100 * DAY_MS * 10**6}"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with (tmp_path / "log").open("wb") as log, serving(folder, "--workers", "1", log=log, launch=spawn):
        wait_for(lambda: "The browsing of 1 participant" in (tmp_path / "log").read_text(), seconds=60)
    assert held(person) == EVERYTHING
