"""A copy of a deployment, or a trial restore, cannot harm the original."""

import shutil

import pytest

from clickprint_consent.starters import change_study
from clickprint_consent.study_file import read_study
from clickprint_server.core.settings import write_settings
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.operations.tasks import BACKUPS, ERASURES, MIRROR
from clickprint_server.services.withdrawal import erasure
from clickprint_server.storage import database
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.studies import StudyFileCopy
from tests.server.browsing import browse, stored_urls
from tests.server.operations.backups.contents import contents
from tests.server.running import run_tasks
from tests.studies import only_sqlite


def files_in(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def as_first_format(*folders):
    """The first format had no markers."""
    for path in [
        path for folder in folders for path in (*folder.rglob(".owner*"), *folder.rglob(".identity"))
    ]:
        path.rmdir() if path.is_dir() else path.unlink()


@pytest.fixture
def live(folder, tmp_path, start_app, person, device, clock):
    """The keys' backup and the daily archives of a deployment that has run for two days."""
    device.upload(browse(clock, "example.com"))
    write_settings(folder, backup_dir=str(tmp_path / "daily"), key_backup_dir=str(tmp_path / "mirror"))
    app = start_app(folder)
    for _ in range(2):
        run_tasks(app, MIRROR, BACKUPS)
        clock.advance(days=1)
    return tmp_path / "mirror", tmp_path / "daily"


def run_for_months(app, clock):
    for _ in range(3):
        clock.advance(days=60)
        run_tasks(app, MIRROR, BACKUPS, ERASURES)


@only_sqlite
@pytest.mark.parametrize("made_by", ["this version", "the first format"])
def test_copy_writes_to_nothing_of_the_originals(
    cli, folder, live, person, tmp_path, start_app, clock, made_by
):
    if made_by == "the first format":
        as_first_format(folder, *live)
    copy, before = shutil.copytree(folder, tmp_path / "copy"), files_in(*live)
    said = cli("erase", person.id, "--dir", copy, "--yes")
    assert (said.status, "stays open" in said.out, "take-over" in said.err) == (0, True, True)
    for out in (tmp_path / "copy.zip", live[1]):
        refusal = cli("backup", "--dir", copy, "--out", out)
        assert (refusal.status, f"belongs to the deployment in {folder}" in refusal.err) == (2, True)
    run_for_months(start_app(copy), clock)
    assert "take-over" in cli("doctor", "--dir", copy).out
    assert files_in(*live) == before
    assert cli("backup", "--dir", folder, "--out", live[1]).status == 0
    assert stored_urls(person) == ["example.com"]


@only_sqlite
def test_trial_restore_leaves_the_live_backups_alone(cli, live, person, tmp_path, start_app, clock):
    trial, before, archive = tmp_path / "trial", files_in(*live), max(live[1].glob("*.zip"))
    assert "take-over" in cli("restore", archive, "--keys", live[0], "--dir", trial, "--yes").err
    assert cli("erase", person.id, "--dir", trial, "--yes").status == 0
    assert cli("backup", "--dir", trial, "--out", tmp_path / "trial.zip").status == 0
    assert cli("backup", "--dir", trial, "--out", archive).status == 2
    write_settings(trial, backup_dir=str(tmp_path / "trial-daily"))
    run_for_months(start_app(trial), clock)
    assert files_in(*live) == before


@pytest.mark.parametrize("outside", ["keys_dir", "database_url"])
def test_copy_refuses_the_originals_keys_and_database(cli, folder, person, tmp_path, dialect, outside):
    if outside == "keys_dir":
        write_settings(folder, keys_dir=str(shutil.copytree(folder / "keys", tmp_path / "keys")))
        assert cli("take-over", "--dir", folder, "--yes").status == 0
    elif dialect == "sqlite":
        with person.app.app_context():
            database.close()
        write_settings(
            folder, database_url=f"sqlite:///{shutil.move(folder / 'clickprint.sqlite', tmp_path)}"
        )
        assert cli("take-over", "--dir", folder, "--yes").status == 0
    assert cli("backup", "--dir", folder, "--out", tmp_path / "backup.zip").status == 0
    copy, before = shutil.copytree(folder, tmp_path / "copy"), contents(folder)
    for command in (
        ("erase", person.id, "--yes"),
        ("restore", tmp_path / "backup.zip", "--yes"),
        ("serve", "--port", 0),
    ):
        refusal = cli(*command, "--dir", copy)
        assert (refusal.status, "take-over" in refusal.err, outside in refusal.err) == (2, True, True)
    assert contents(folder) == before
    assert cli("take-over", "--dir", copy, "--yes").status == 0
    assert cli("erase", person.id, "--dir", copy, "--yes").status == 0
    assert f"deployment in {copy}" in cli("participants", "--dir", folder).err


@only_sqlite
@pytest.mark.parametrize("change", ["renamed", "reached by another path", "made by the first format"])
def test_same_deployment_keeps_its_stores_unasked(app, cli, folder, live, person, tmp_path, change):
    same = folder
    if change == "renamed":
        same = folder.rename(tmp_path / "renamed")
    elif change == "reached by another path":
        (same := tmp_path / "link").symlink_to(folder)
    else:
        as_first_format(folder, *live)
    assert "every store is empty" in cli("erase", person.id, "--dir", same, "--yes").out
    assert not list(live[0].glob(f"*/browsing/{person.id}.key"))
    assert cli("backup", "--dir", same, "--out", live[1]).status == 0


@only_sqlite
def test_successor_learns_what_the_original_did_since_and_shuts_it_out(cli, folder, live, person, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved")
    assert cli("erase", person.id, "--dir", folder, "--yes").status == 0
    assert cli("take-over", "--dir", moved, "--yes").status == 0
    assert [row["status"] for row in cli("participants", "--dir", moved, "--json").json] == ["erased"]
    assert cli("backup", "--dir", moved, "--out", live[1]).status == 0
    assert f"deployment in {moved}" in cli("backup", "--dir", folder, "--out", tmp_path / "old.zip").err


@only_sqlite
def test_copy_that_has_gone_its_own_way_cannot_take_over(cli, folder, live, person, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    cli("erase", person.id, "--dir", copy, "--yes")
    cli("withdraw", "pause", person.id, "--dir", folder)
    before = files_in(*live)
    assert "have each changed" in cli("take-over", "--dir", copy, "--yes").err
    assert files_in(*live) == before


@only_sqlite
def test_check_proves_an_archive_and_touches_nothing(cli, folder, live, person, tmp_path, monkeypatch):
    archive, before = max(live[1].glob("*.zip")), files_in(tmp_path)
    monkeypatch.setenv("CLICKPRINT_DATABASE_URL", f"sqlite:///{folder / 'clickprint.sqlite'}")
    monkeypatch.setenv("CLICKPRINT_KEYS_DIR", str(folder / "keys"))
    for where in (("--dir", folder), ("--keys", live[0], "--dir", tmp_path / "nowhere")):
        said = cli("restore", archive, "--check", *where)
        assert (said.status, "Participants: 1. Events: 3." in said.out) == (0, True)
    assert files_in(tmp_path) == before
    (folder / "keys" / "browsing" / f"{person.id}.key").unlink()
    said = cli("restore", archive, "--check", "--dir", folder)
    assert (said.status, f"{folder}/keys/browsing/{person.id}.key is missing" in said.err) == (1, True)
    archive.write_bytes(archive.read_bytes()[:-200])
    assert "is damaged" in cli("restore", archive, "--check", "--dir", folder).err


@only_sqlite
@pytest.mark.parametrize("noted_by", ["this version", "the first format"])
def test_study_comes_back_as_it_last_was_on_a_new_machine(app, cli, folder, tmp_path, back_up, noted_by):
    backup, new = back_up(), tmp_path / "new"
    edits = {"recruiting": {"mode": "invitation"}, "payments": {"amount": 7, "days": 3}}
    change_study(folder / "studies" / "main", edits | {"exports": {"ceiling": {"matched": 0.2}}})
    assert cli("study", "check", "--dir", folder).status == 0
    if noted_by == "the first format":
        with app.app_context(), writing():
            db.session.query(StudyFileCopy).delete()
    else:
        assert cli("study", "new", "second", "--dir", folder).status == 0
    expected = {path.name: read_study(path).settings for path in (folder / "studies").iterdir()}
    shutil.rmtree(folder)
    keys = tmp_path / "deployment-key-backup"
    assert cli("restore", backup, "--keys", keys, "--dir", new, "--take-over", "--yes").err == ""
    assert {path.name: read_study(path).settings for path in (new / "studies").iterdir()} == expected


@only_sqlite
def test_erasure_stays_open_until_it_has_reached_the_keys_backup(app, cli, folder, person, tmp_path, back_up):
    backup, mirror = back_up(), tmp_path / "deployment-key-backup"
    mirror.rename(tmp_path / "unmounted")
    mirror.mkdir()
    receipt = person.submit("/me/erase")
    assert "still open" in receipt.text
    assert "mount its disk" in cli("backup", "--dir", folder, "--out", tmp_path / "later.zip").err
    assert f"The erasure of {person.id} is open. The keys' backup" in cli("doctor", "--dir", folder).out

    (tmp_path / "unmounted").replace(mirror)
    with app.app_context():
        erasure.finish_interrupted()
        assert 'id="checked"' in ScriptedPerson(app).get(receipt.request.path).text
        database.close()
    shutil.rmtree(folder)
    assert cli("restore", backup, "--keys", mirror, "--dir", tmp_path / "new", "--yes").status == 0
    assert not list(tmp_path.rglob(f"browsing/{person.id}.key"))
    assert cli("participants", "--dir", tmp_path / "new", "--json").json[0]["status"] == "erased"


@only_sqlite
def test_sign_in_links_do_not_grow_the_keys(folder, person, device, back_up):
    back_up()
    before = files_in(folder / "keys")
    for _ in range(3):
        link = device.post("/sign-in-links").json["url"]
        visitor = ScriptedPerson(person.app)
        assert visitor.get(link[link.index("/enter") :]).request.path == "/me"
    assert files_in(folder / "keys") == before
