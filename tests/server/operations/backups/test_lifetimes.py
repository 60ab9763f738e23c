"""What backups hold, and for how long."""

import shutil
import zipfile

import pytest

from clickprint_server.core.settings import write_settings
from clickprint_server.operations.backups import create
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.operations.tasks import BACKUPS, MIRROR
from clickprint_server.services.participants.enrolment import by_id
from clickprint_server.services.withdrawal.deletion import Selection, delete
from tests.server.browsing import browse
from tests.server.running import run_for, run_tasks
from tests.studies import only_sqlite

pytestmark = only_sqlite


def held_in(folder, secret):
    return [path for path in folder.rglob("*") if path.is_file() and secret in path.read_bytes()]


@pytest.fixture
def daily_app(folder, start_app, tmp_path):
    write_settings(folder, backup_dir=str(tmp_path / "daily"))
    return start_app(folder)


def test_archive_holds_no_key_and_nothing_readable(folder, person, device, clock, back_up):
    device.upload(browse(clock, "planted-site.example.com"))
    with zipfile.ZipFile(back_up()) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    keys = [path.read_bytes() for path in (folder / "keys").rglob("*.key")]
    assert len(keys) == 5
    assert not [secret for secret in (*keys, b"planted-site", person.id.encode()) if secret in content]


def test_keys_backup_gains_a_key_at_enrolment_and_loses_it_at_erasure(app, folder, tmp_path, back_up):
    back_up()
    person = ScriptedPerson(app).join("/join/main")
    key = (folder / "keys" / "browsing" / f"{person.id}.key").read_bytes()
    assert held_in(tmp_path / "deployment-key-backup", key)
    person.submit("/me/erase")
    assert held_in(tmp_path, key) == []


def test_keys_backup_that_was_out_of_reach_catches_up(app, folder, person, tmp_path, back_up):
    back_up()
    key = (folder / "keys" / "browsing" / f"{person.id}.key").read_bytes()
    mirror = tmp_path / "deployment-key-backup"
    mirror.rename(tmp_path / "unmounted")
    person.submit("/me/erase")
    newcomer = ScriptedPerson(app).join("/join/main")
    (tmp_path / "unmounted").rename(mirror)
    run_tasks(app, MIRROR, BACKUPS)
    assert held_in(tmp_path, key) == []
    assert len(list(mirror.rglob(f"{newcomer.id}.key"))) == 2


def test_erasure_in_the_journal_overrides_restored_keys(folder, person, tmp_path, start_app):
    shutil.copytree(folder / "keys", tmp_path / "old", ignore=shutil.ignore_patterns("journal.*"))
    person.submit("/me/erase")
    shutil.copytree(tmp_path / "old", folder / "keys", dirs_exist_ok=True)
    start_app(folder)
    assert list((folder / "keys" / "browsing").iterdir()) == []


def test_former_keys_backup_loses_erased_keys_too(cli, folder, person, tmp_path, back_up, start_app):
    back_up()
    write_settings(folder, key_backup_dir=str(tmp_path / "second-disk"))
    back_up()
    key = (folder / "keys" / "browsing" / f"{person.id}.key").read_bytes()
    assert len(held_in(tmp_path, key)) == 3
    cli("erase", person.id, "--dir", folder, "--yes")
    run_tasks(start_app(folder), MIRROR, BACKUPS)
    assert held_in(tmp_path, key) == []
    assert "earlier copy of the keys" in cli("doctor", "--dir", folder).out


def test_backup_with_deleted_browsing_becomes_unreadable(
    app, folder, person, device, clock, tmp_path, restore
):
    device.upload(browse(clock, "example.com"))
    with app.app_context():
        old = create.back_up(tmp_path / "old.zip")
        key = (folder / "keys" / "backups" / f"{old.id}.key").read_bytes()
        delete(by_id(person.id), Selection(site="example.com", end=clock.now), "participant")
        clock.advance(days=100)
        create.back_up(tmp_path / "new.zip")
    run_for(app, clock, days=13, tasks=(MIRROR, BACKUPS))
    assert held_in(tmp_path, key)
    run_for(app, clock, days=1, tasks=(MIRROR, BACKUPS))
    assert held_in(tmp_path, key) == []
    assert "use a newer backup" in restore(tmp_path / "old.zip").err
    assert restore(tmp_path / "new.zip").status == 0


def test_backup_with_nothing_deleted_since_lasts(app, person, clock, tmp_path, restore):
    with app.app_context():
        for name in ("old.zip", "new.zip"):
            create.back_up(tmp_path / name)
            clock.advance(days=400)
    run_for(app, clock, days=9, tasks=(MIRROR, BACKUPS))
    assert restore(tmp_path / "old.zip").status == 0


def test_daily_backups_are_taken_and_thinned_by_themselves(daily_app, clock, tmp_path):
    counts = []
    for days in (0.5, 0.5, 1, 13, 1):
        run_for(daily_app, clock, days=days, tasks=(MIRROR, BACKUPS))
        counts.append(len(list((tmp_path / "daily").glob("*.zip"))))
    assert counts == [1, 2, 3, 4, 4]
