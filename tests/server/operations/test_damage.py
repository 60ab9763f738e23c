"""Damage to one stored thing is named, and harms nobody else."""

import json
import random
import re
import shutil
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import orjson
import psutil
import pytest
import requests
import sqlalchemy as sa

from clickprint_consent import events
from clickprint_consent.events import MAX_EVENTS
from clickprint_server.core import files
from clickprint_server.core.errors import RefusedError
from clickprint_server.operations import doctor
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.operations.tasks import BACKUPS, COVERAGE, MIRROR
from clickprint_server.services.browsing import windows
from clickprint_server.services.browsing.study import study_visits
from clickprint_server.services.devices import allowance
from clickprint_server.services.jobs import running, work
from clickprint_server.services.withdrawal.deletion import Selection, delete
from clickprint_server.services.withdrawal.pausing import pause
from clickprint_server.storage import database, journal
from clickprint_server.storage.database import Model, db, writing
from clickprint_server.storage.tables.browsing import Batch
from clickprint_server.web.api.schemas import MAX_NUMBER
from tests.server.browsing import browse, stored_events, stored_urls
from tests.server.operations.devices import RemoteDevice
from tests.server.running import run_tasks
from tests.server.scenes import faults, on_person, on_study
from tests.server.services.exports.exporting import browsing_person, export, rows
from tests.server.staff import CONSOLE, staff_member
from tests.studies import only_sqlite, serving

pytestmark = only_sqlite

HARMS = {
    "cut short": lambda content, chance: content[: chance.randrange(1, min(len(content), 30))],
    "zeroed": lambda content, _: bytes(len(content)),
    "removed": lambda *_: None,
}
FILES = (
    "deployment/keys/browsing/{victim}.key",
    "deployment/keys/identity/{victim}.key",
    "deployment/keys/destroyed.txt",
    "deployment/keys/backups/*.json",
    "deployment/keys/backups/*.key",
    "deployment/keys/backups/*.changes",
    "deployment/keys/jobs/*",
    "deployment/jobs/*/report*",
    "deployment-key-backup/*/browsing/{victim}.key",
    "deployment-key-backup/*/journal.jsonl",
    "backup.zip",
)
SHARED_FILES = ("keys/log.key", "keys/cookies.key", "clickprint.sqlite")
VALUES = {"batches": "sealed", "deletions": "sealed", "log_entries": "opening"}


def spoil(path, harm):
    content = HARMS[harm](path.read_bytes(), random.Random(path.suffix))
    path.unlink() if content is None else path.write_bytes(content)


def damage_found(cli, folder):
    outcome = cli("doctor", "--dir", folder, "--deep", "--json")
    return " ".join(found["message"] for found in json.loads(outcome.out) if found["level"] == "error")


def sites_exported(app, out):
    exported = export(app, out, profile="pseudonymous")
    return set(rows(exported)["domain"].dropna()), exported


@pytest.fixture
def study(app, cli, folder, clock, tmp_path, monkeypatch):
    """A victim and a bystander with browsing, an erasure, a backup, a deletion since, and a job's result."""
    victim, bystander, leaver = (browsing_person(app, clock, f"{name}.com") for name in ("v", "b", "l"))
    leaver.submit("/me/erase")
    assert cli("backup", "--dir", folder, "--out", tmp_path / "backup.zip").status == 0
    on_person(victim, delete, Selection(site="gone.com", end=clock.now), "test")
    monkeypatch.setattr(
        work, "carry_out", lambda job, _: job.report.write_bytes(b"r") or job.summary.write_bytes(b"s")
    )
    job = on_study(app, running.run_now, "describe", "test")
    assert damage_found(cli, folder) == ""
    return SimpleNamespace(victim=victim, bystander=bystander, job=job.id)


def assert_carries_on(study, cli, folder, clock, tmp_path, start_app):
    app = start_app(folder)
    with app.app_context():
        assert [found for found in doctor.examine("127.0.0.1") if found.stops_collector] == []
    run_tasks(app, MIRROR, BACKUPS, COVERAGE)
    assert study.bystander.device.upload(browse(clock, "later.com")).json["stored"] == 3
    assert "later.com" in study.bystander.sign_in().get("/me/visits").text
    assert ScriptedPerson(app).join("/join/main").pair().check_in().status_code == 200
    assert cli("backup", "--dir", folder, "--out", tmp_path / "later.zip").status == 0
    assert "/erased/" in study.victim.sign_in().submit("/me/erase").request.path
    assert "receipt" in study.bystander.device.post("/withdrawals", action="erase").json
    assert not list(tmp_path.rglob(f"browsing/{study.victim.id}.key"))
    assert cli("restore", tmp_path / "later.zip", "--check", "--dir", folder).status < 2


def set_values(app, name, person, change):
    """Change a column in each of a person's rows."""
    table = Model.metadata.tables[name]
    theirs, column = table.c.participant_id == person.id, table.c[VALUES[name]]
    with app.app_context(), writing(shared=True):
        whole = db.session.scalars(sa.select(column).where(theirs)).first()
        db.session.execute(
            sa.update(table).where(theirs).values({column: change(whole, random.Random(name)) or b""})
        )


@pytest.mark.parametrize("harm", HARMS)
def test_each_damaged_thing_is_named_and_stops_nobody_else(
    app, study, cli, folder, clock, tmp_path, start_app, harm
):
    paths = [next(tmp_path.glob(pattern.format(victim=study.victim.id))) for pattern in FILES]
    for path in paths:
        whole = path.read_bytes()
        spoil(path, harm)
        assert (study.job if "jobs" in path.parts else str(path)) in damage_found(cli, folder), path
        path.write_bytes(whole)
    for name, words in zip(VALUES, ("Batch", "A deletion of", "of the consent log"), strict=True):
        set_values(app, name, study.victim, HARMS[harm])
        assert words in damage_found(cli, folder)
    assert study.victim.sign_in().get("/me/withdraw").status_code == 200
    for path in paths:
        spoil(path, harm)
    assert staff_member(app, "auditor").get(f"{CONSOLE}/audit").status_code == 200
    assert_carries_on(study, cli, folder, clock, tmp_path, start_app)


def test_batch_that_is_gone_is_named_and_counted_as_missing(app, study, cli, folder, clock):
    study.victim.device.upload(browse(clock, "a.com", "b.com"))
    with app.app_context(), writing(shared=True):
        db.session.execute(sa.delete(Batch).where(Batch.size == 4))
    assert f"Batches of {study.victim.id}, with at least 4 events" in damage_found(cli, folder)
    assert "missing are 4 events" in on_study(app, study_visits).attrs["missing"]


@pytest.mark.parametrize("name", SHARED_FILES)
def test_loss_of_what_everybody_needs_stops_the_collector_until_a_restore(
    app, study, cli, folder, tmp_path, name
):
    keys = ("--keys", tmp_path / "deployment-key-backup")
    for harm in HARMS:
        with app.app_context():
            database.close()
        spoil(folder / name, harm)
        assert name in damage_found(cli, folder), harm
        refusal = cli("serve", "--dir", folder, "--port", 0)
        assert (refusal.status, "restore" in refusal.err, refusal.err.count("\n")) == (2, True, 1), harm
        source = keys if name.startswith("keys") else (tmp_path / "backup.zip", "--yes")
        assert cli("restore", *source, "--dir", folder).status == 0, harm
        assert (damage_found(cli, folder), stored_urls(study.victim)) == ("", ["v.com"])


def test_export_and_analysis_say_what_is_missing(app, study, cli, folder, clock, tmp_path):
    study.bystander.device.upload(browse(clock, "damaged.com", "damaged.com"))
    with app.app_context(), writing(shared=True):
        db.session.execute(sa.update(Batch).where(Batch.size == 4).values(sealed=b"damaged"))
    spoil(folder / "keys" / "browsing" / f"{study.victim.id}.key", "zeroed")

    sites, exported = sites_exported(app, tmp_path / "export")
    assert (sites, exported.manifest["missing"]) == (
        {"b.com"},
        {"participants": 1, "batches": 1, "events": 7},
    )
    for text in (
        str(exported),
        (exported.folder / "codebook.html").read_text(),
        cli("sessions", "--dir", folder).err,
    ):
        assert (
            "missing are 7 events, of 1 person whose data is damaged or being deleted and 1 damaged" in text
        )
    assert sorted(count for *_, count in faults(app)) == [3, 4]
    study.bystander.sign_in()
    for path in ("/me", "/me/visits"):
        assert "b.com" in study.bystander.get(path).text
    assert 'id="damaged"' in study.bystander.get("/me").text
    page = study.victim.sign_in().get("/me")
    assert (page.status_code, 'href="/me/withdraw"' in page.text) == (503, True)

    assert cli("restore", "--keys", tmp_path / "deployment-key-backup", "--dir", folder).status == 0
    assert stored_urls(study.victim) == ["v.com"]


def test_long_history_is_shown_around_its_damaged_batches(app, person, device, clock, monkeypatch):
    monkeypatch.setattr(windows, "EVENTS_AT_ONCE", 4)
    for number in range(8):
        device.upload(browse(clock, f"site{number}.com"))
    with app.app_context(), writing(shared=True):
        db.session.execute(sa.update(Batch).where(Batch.first.not_in([10, 13])).values(sealed=b""))
    for path in ("/me", "/me/visits"):
        assert set(re.findall(r"site\d", person.get(path).text)) == {"site3", "site4"}


def test_unapplied_record_keeps_its_person_out_and_an_unreadable_one_everybody(
    app, study, cli, folder, tmp_path, start_app
):
    path = folder / "keys" / "journal.jsonl"
    record = {
        "id": "1",
        "kind": "deletion",
        "at": 1,
        "actor": "test",
        "participant": study.victim.id,
        "sealed": "x",
    }
    files.append_line(path, orjson.dumps(record))
    start_app(folder)
    assert f"(deletion) cannot be applied, so {study.victim.id} stays out" in damage_found(cli, folder)
    assert set(on_study(app, study_visits)["participant"]) == {study.bystander.id}

    files.append_line(path, b'{"id": "2", "ki\0\0\0')
    start_app(folder)
    for command in (("export", "--out", tmp_path / "export"), ("sessions",)):
        assert "all exports and analyses wait" in cli(*command, "--dir", folder).err
    assert "given up: 1." in cli("restore", "--accept-loss", "--dir", folder, "--yes").out
    assert sites_exported(app, tmp_path / "export")[0] == {"b.com"}


@pytest.mark.parametrize("harm", ["cut short", "zeroed", "zeroed in part"])
def test_damaged_journal_holds_up_only_exports_and_is_mended_with_its_later_lines(
    app, study, cli, folder, clock, tmp_path, start_app, harm
):
    path = folder / "keys" / "journal.jsonl"
    spoil(path, harm) if harm in HARMS else path.write_bytes(bytes(20) + path.read_bytes()[20:])
    assert f"Line 1 of the journal {path} is damaged" in damage_found(cli, folder)
    start_app(folder)
    clock.advance(seconds=1)
    on_person(study.bystander, pause, "test")
    with pytest.raises(RefusedError, match="Line 1 of the journal"):
        on_study(app, study_visits)
    assert cli("restore", "--keys", tmp_path / "deployment-key-backup", "--dir", folder).status == 0
    with app.app_context():
        assert [record["kind"] for record in journal.records()] == ["erasure", "deletion", "pause"]
    assert damage_found(cli, folder) == ""


def test_lost_journal_without_any_backup_can_be_given_up(cli, folder, person):
    cli("withdraw", "pause", person.id, "--dir", folder)
    (folder / "keys" / "journal.jsonl").unlink()
    assert "given up: 1." in cli("restore", "--accept-loss", "--dir", folder, "--yes").out
    assert cli("participants", "--dir", folder, "--json").json[0]["status"] == "suspended"


def test_deletion_outlasts_a_restore_while_its_key_is_lost(
    app, study, cli, folder, clock, tmp_path, start_app
):
    on_person(study.victim, delete, Selection(site="v.com", end=clock.now), "test")
    key = folder / "keys" / "browsing" / f"{study.victim.id}.key"
    shutil.move(key, tmp_path / "key")
    with app.app_context():
        database.close()
    assert cli("restore", tmp_path / "backup.zip", "--dir", folder, "--yes").status == 0
    shutil.move(tmp_path / "key", key)
    assert set(on_study(app, study_visits)["participant"]) == {study.bystander.id}
    assert stored_urls(study.victim) == []


@pytest.mark.study(capture={"titles": True, "site_rules": [{"sites": ["example.com"], "url_detail": "url"}]})
@pytest.mark.parametrize(("count", "letter"), [(2300, "a"), (MAX_EVENTS, "a"), (2000, "\N{GRINNING FACE}")])
def test_batch_at_every_limit_can_be_read(app, person, device, clock, count, letter):
    url = "example.com/" + "a" * (events.MAX_URL_LENGTH - 12)
    largest = {"tab": MAX_NUMBER, "window": MAX_NUMBER, "opener": MAX_NUMBER, "offset": 16 * 60}
    event = {"time": clock.now, "kind": "navigation", "url": url, "title": letter * events.MAX_TITLE_LENGTH}
    device.upload(browse(clock, "before.com"))
    assert device.upload([event | largest] * count).json["stored"] == count
    device.upload(browse(clock, "after.com"))
    stored = stored_events(person)
    assert stored["url"].dropna().tolist() == ["before.com", *[url] * count, "after.com"]
    assert stored["title"].dropna().tolist() == [event["title"]] * count
    assert len(on_study(app, study_visits)) > 2


@pytest.mark.parametrize(("limit", "value"), [("EVENTS_A_DAY", 7), ("BYTES_A_DAY", 500)])
def test_device_past_its_daily_limit_waits_for_the_next_day(
    app, person, device, clock, monkeypatch, limit, value
):
    monkeypatch.setattr(allowance, limit, value)
    clock.advance(days=1, seconds=-(clock.now % 86_400_000) / 1000)
    answers = [device.upload(batch := browse(clock, "example.com")) for _ in range(4)]
    assert [answers[0].status_code, answers[-1].status_code] == [200, 429]
    assert int(answers[-1].headers["Retry-After"]) <= 60
    assert person.sign_in().pair().upload(browse(clock, "example.org")).status_code == 200
    clock.advance(days=1)
    assert device.upload(batch).json["stored"] == 3


def test_stalled_uploads_hold_nobody_up(app, folder):
    device = RemoteDevice(app)
    head = f"POST /api/v1/batches HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {device.enrolled.token}\r\n"
    with serving(folder, "--workers", "1") as collector, ExitStack() as stack:
        for number in range(60):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", collector.port)))
            stalled.sendall((head + "Content-Length: 1000\r\n\r\n{" * (number % 2)).encode())
        assert requests.get(f"{collector.origin}/healthz", timeout=15).ok
        assert device.upload(collector.origin).ok
        stalled.shutdown(socket.SHUT_WR)
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")


def test_sqlite_on_a_network_file_system_is_refused_and_its_data_gets_out(
    cli, folder, device, clock, tmp_path, monkeypatch
):
    device.upload(browse(clock, "example.com"))
    mounts = [*psutil.disk_partitions(all=True), SimpleNamespace(mountpoint=str(tmp_path), fstype="nfs4")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    for command in (("init", tmp_path / "new"), ("serve", "--dir", folder, "--port", 0)):
        refusal = cli(*command)
        assert (refusal.status, "network file system (nfs4)" in refusal.err) == (2, True)
    for command in (("backup", "--out", tmp_path / "backup.zip"), ("sessions",)):
        assert cli(*command, "--dir", folder).status == 0


def test_macos_gets_a_full_sync(app, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        files, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, what: asked.append(what))
    )
    files.create(tmp_path / "file", b"content")
    assert asked == [51, 51]
    with app.app_context():
        assert db.session.scalar(sa.text("PRAGMA fullfsync")) == 1
