"""The auditor's pages, and the reconciliation."""

import csv
import io
import zipfile
from datetime import timedelta

import pytest
import sqlalchemy as sa

from clickprint_consent.entries import Fault
from clickprint_server.core.clock import as_datetime
from clickprint_server.operations.tasks import RECONCILIATION
from clickprint_server.services.audit import reconciliation
from clickprint_server.services.browsing.store import sealed_row
from clickprint_server.services.consent import log
from clickprint_server.services.exports.exporting import export_study
from clickprint_server.services.participants import amendments
from clickprint_server.services.studies import versions
from clickprint_server.services.withdrawal import stopping
from clickprint_server.services.withdrawal.deletion import Selection, delete
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import Purpose, current_keys
from clickprint_server.storage.tables.browsing import Batch
from clickprint_server.storage.tables.participants import Grant
from tests.server.browsing import browse
from tests.server.scenes import amend, faults, join, logged, on_person, on_study, words
from tests.server.staff import CONSOLE, staff_member
from tests.studies import only_sqlite

AUDIT = f"{CONSOLE}/audit"


def plant(person, device, time, url, *, title=None):
    """Store an event as somebody with the keys and the database could, past the collector's checks."""
    columns = {"time": [time], "offset": [0], "kind": ["navigation"], "url": [url], "title": [title]}
    with person.app.app_context(), writing():
        ids = {"participant_id": person.id, "device_id": device.id, "grant_id": device.grant}
        cipher = current_keys().cipher(person.id, Purpose.BROWSING)
        row = sealed_row(cipher, columns, **ids, first=time, skew=0, arrival_skew=0, received_at=time + 1)
        db.session.execute(sa.insert(Batch), row)


def test_pages_answer_the_six_questions_and_show_no_browsing(app, cli, clock, tmp_path):
    first_day = as_datetime(clock.now).date()
    agreeing, silent, erasing = people = [join(app, choices=["share"]) for _ in range(3)]
    for person in people:
        person.pair().upload(browse(clock, "planted.example.com", "deleted.example.org", seconds=0))
    clock.advance(days=2)
    on_person(silent, delete, Selection(site="deleted.example.org", end=clock.now), "participant")
    on_study(app, export_study, tmp_path / "export", "staff:a", profile="pseudonymous", purpose="=1+1 <b>")
    amend(app, capture={"titles": True})
    agreeing.sign_in().submit("/me/amendment", decision="agree")
    erasing.sign_in().submit("/me/erase")

    auditor = staff_member(app, "auditor")
    with app.app_context():
        size = log.size("main")
    names = [
        "",
        "/people",
        f"/people/{erasing.id}",
        "/forms",
        "/access",
        "/reconciliation",
        "/log",
        "/report",
        "/checkpoint",
    ]
    pages = {name: auditor.get(AUDIT + name) for name in names}
    for page in pages.values():
        assert page.status_code == 200
        assert not any(text in page.text for text in ("planted", "deleted.example", "1+1 <b>"))
    assert "4 of 4 agreements were to the approved" in words(pages[""])
    assert "1 pending, 0 sent" in words(pages[""])
    timeline = words(pages[f"/people/{erasing.id}"])
    story = [
        "Agreed to version 1 (en). share: yes",
        "went to the study team",
        "browsing was erased",
        "found empty",
    ]
    assert sorted(story, key=timeline.index) == story
    assert "The title of each recorded page" in words(pages["/forms"])
    assert "Nothing is stored outside consent" in words(pages["/reconciliation"])
    assert "Withdrew and erased 1 1" in words(pages["/report"])

    pending = auditor.get(f"{AUDIT}/people?show=pending").text
    assert [person.id in pending for person in people] == [False, True, False]
    assert f"{erasing.id} Erased" in words(pages["/people"])
    assert f"{erasing.id} Active" in words(auditor.get(f"{AUDIT}/people?on={first_day}"))
    assert auditor.get(f"{AUDIT}/people?on=yesterday").status_code == 400

    zipfile.ZipFile(io.BytesIO(auditor.get(f"{AUDIT}/bundle.zip").data)).extractall(tmp_path / "bundle")
    (tmp_path / "kept.txt").write_bytes(auditor.get(f"{AUDIT}/checkpoint?download=1").data)
    assert cli("audit", "verify", tmp_path / "bundle", "--earlier", tmp_path / "kept.txt").status == 0
    [export] = csv.DictReader((tmp_path / "bundle" / "exports.csv").read_text("utf-8-sig").splitlines())
    assert (export["purpose"], export["notices_pending"]) == ("'=1+1 <b>", "1")
    with app.app_context():
        assert log.size("main") == size
    posted = [rule for rule in app.url_map.iter_rules() if "/audit" in rule.rule and "POST" in rule.methods]
    assert [rule.endpoint for rule in posted] == ["audit.receipt"]


@only_sqlite
@pytest.mark.study(active=False)
def test_pages_work_before_anything_is_approved(app):
    auditor = staff_member(app, "auditor")
    for name in ("", "/people", "/forms", "/access", "/reconciliation", "/log", "/report", "/bundle.zip"):
        assert auditor.get(AUDIT + name).status_code == 200


def test_reconciliation_finds_each_event_planted_outside_consent(app, cli, folder, person, device, clock):
    joined = clock.now
    device.upload(browse(clock, "a.example.com", "b.example.org"))
    on_person(person, delete, Selection(site="example.org", end=clock.now), "participant")
    person.submit("/me/withdraw", "/me/stop")
    assert cli("audit", "reconcile", "--dir", folder).status == 0

    plant(person, device, joined - 1, "before.example.com")
    plant(person, device, clock.now + 1, "after.example.com")
    plant(person, device, joined + 1, "a.example.com/path")
    plant(person, device, joined + 2, "a.example.com", title="A title")
    plant(person, device, joined + 3, "b.example.org")
    # Changing the collector's own record of consent hides nothing, since the log is what counts.
    with app.app_context(), writing():
        db.session.execute(sa.update(Grant).values(starts_at=0, ends_at=None))
    assert faults(app) == [
        (person.id, Fault.OUT_OF_TIME, 2),
        (person.id, Fault.BEYOND_POLICY, 2),
        (person.id, Fault.UNDELETED, 1),
    ]
    report = cli("audit", "reconcile", "--dir", folder)
    assert (report.status, "example" in report.out) == (1, False)
    assert "found 5 faults" in words(staff_member(app, "auditor").get(AUDIT))


def test_reconciliation_is_logged_once_a_day_by_itself(app, device, clock):
    device.upload(browse(clock, "example.com"))
    for days in (0, 1.1, 0.5, 0.6):
        clock.advance(days=days)
        with app.app_context():
            RECONCILIATION.run()
    checks = logged(app, "reconciliation")
    assert [(body["faults"], body["actor"]) for body in checks] == [(0, "system")] * 2
    assert [body["events"] for body in checks] == [3, 3 * checks[1]["reread_people"]]


@only_sqlite
def test_daily_check_reads_what_is_new_and_all_the_rest_within_its_stated_days(app, person, device, clock):
    def next_day():
        clock.advance(days=1)
        with app.app_context():
            RECONCILIATION.run()
        return logged(app, "reconciliation")[-1]

    joined = clock.now
    device.upload(browse(clock, *["example.com"] * 98))
    assert next_day()["events"] == 100
    fortnight = []
    for _ in range(reconciliation.REREAD_DAYS):
        plant(person, device, clock.now - 1, "example.com")
        fortnight.append(next_day())
    assert [body["events"] > 100 for body in fortnight].count(True) == 1
    assert [body["events"] for body in fortnight].count(1) == reconciliation.REREAD_DAYS - 1
    assert {body["reread_within_days"] for body in fortnight} == {14}

    plant(person, device, joined - 1, "before.example.com")
    assert [next_day()["faults"] for _ in range(3)] == [1, 1, 1]


@only_sqlite
def test_person_is_shown_as_of_the_day_that_is_asked_for(app, person, clock):
    first_day = as_datetime(clock.now).date()
    clock.advance(days=2)
    on_person(person, stopping.stop, "participant")
    auditor = staff_member(app, "auditor")
    assert f"{person.id} Active" in words(auditor.get(f"{AUDIT}/people?id={person.id}&on={first_day}"))
    assert f"{person.id} Stopped" in words(auditor.get(f"{AUDIT}/people?id={person.id}&on="))


@only_sqlite
@pytest.mark.study(study={"days": 5})
def test_reconsent_is_not_pending_after_a_decline_or_the_end(app, clock):
    declining, silent = join(app), join(app)
    amend(app, capture={"titles": True})
    declining.submit("/me/amendment", decision="decline")
    amend(app, "editorial", study={"name": "Another name"})

    def pending():
        page = staff_member(app, "auditor").get(f"{AUDIT}/people?show=pending").text
        return [(one.id in page, bool(on_person(one, amendments.pending))) for one in (declining, silent)]

    assert pending() == [(False, False), (True, True)]
    clock.advance(days=6)
    assert pending() == [(False, False)] * 2


@only_sqlite
def test_fault_that_the_reconciliation_page_finds_is_on_every_page(app, person, device, clock):
    joined = clock.now
    device.upload(browse(clock, "a.example.com"))
    on_person(person, delete, Selection(site="example.org", end=clock.now), "participant")
    on_person(person, stopping.stop, "participant")
    on_study(app, reconciliation.record, "test")
    auditor = staff_member(app, "auditor")
    assert "honoured everywhere? Yes" in words(auditor.get(AUDIT))
    plant(person, device, joined + 1, "example.org")
    for page in ("/reconciliation", "/reconciliation", "/report"):
        assert "visits that the person had deleted (1)" in words(auditor.get(AUDIT + page))
    overview = words(auditor.get(AUDIT))
    assert ("outside consent? Yes" in overview, "honoured everywhere? No " in overview) == (True, True)
    assert [body["faults"] for body in logged(app, "reconciliation")] == [0, 1]


@only_sqlite
def test_report_shows_a_lapse_of_approval_and_says_which_pauses_it_counts(app, clock):
    today = as_datetime(clock.now).date()
    on_study(app, versions.renew, "test", on=today, expires=today)
    clock.advance(days=3)

    def report():
        return words(staff_member(app, "auditor").get(f"{AUDIT}/report"))

    lapsed = f"The approval had lapsed from {today + timedelta(days=1)} 00:00:00 UTC"
    assert f"{lapsed} on, and is not yet renewed" in report()
    on_study(app, versions.renew, "test", on=today, expires=None)
    assert f"{lapsed} to {today + timedelta(days=3)}" in report()
    assert "Lapses of approval in this period 1" in report()
    assert "A pause in the extension" in report()


@only_sqlite
def test_forms_page_shows_every_changed_term(app):
    question = {"ask": "May you stop?", "answers": ["Yes", "No"], "correct": 1}
    amend(app, questions=[question])
    amend(app, questions=[question | {"correct": 2}], capture={"idle_seconds": 60})
    page = staff_member(app, "auditor").get(f"{AUDIT}/forms")
    assert "<del>✓</del> <ins>○</ins> Yes" in page.text
    assert "idle_seconds 300 60" in words(page)
