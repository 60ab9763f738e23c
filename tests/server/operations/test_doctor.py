import json
import shutil

import pytest

from clickprint_server.core.settings import Deployment, write_settings
from clickprint_server.operations.backups import create
from clickprint_server.operations.scheduler import run_task
from clickprint_server.operations.tasks import BACKUPS
from clickprint_server.web.logs import JsonFormatter
from tests.rig.processes import free_port
from tests.studies import only_sqlite

PUBLIC = "https://study.example.org"


def findings(cli, folder, level, *options):
    outcome = cli("doctor", "--dir", folder, "--json", *options)
    found = json.loads(outcome.out)
    assert outcome.status == any(finding["level"] == "error" for finding in found)
    return {finding["check"]: finding["message"] for finding in found if finding["level"] == level}


def test_sound_deployment_lacks_only_a_backup(cli, folder, person, tmp_path):
    write_settings(folder, public_url=PUBLIC)
    assert findings(cli, folder, "error") == {}
    assert "no backup" in findings(cli, folder, "warning")["backup"]
    cli("backup", "--dir", folder, "--out", tmp_path)
    assert {"backup", "https", "keys", "database"} <= findings(cli, folder, "ok").keys()
    assert "own disk" in findings(cli, folder, "warning")["key backup"]


@only_sqlite
def test_old_backup_and_stale_keys_backup_are_warned_of(app, cli, folder, person, clock, tmp_path):
    clock.advance(days=-3)
    with app.app_context():
        create.back_up(tmp_path)
    next((tmp_path / "deployment-key-backup").rglob(f"{person.id}.key")).unlink()
    warnings = findings(cli, folder, "warning")
    assert "3 days old" in warnings["backup"]
    assert "out of date" in warnings["key backup"]


FAULTS = {
    "open port": (lambda folder: None, ["--host", "0.0.0.0"], "https", "without HTTPS"),
    "plain address": (
        lambda folder: write_settings(folder, public_url="http://study.example.org"),
        [],
        "https",
        "without HTTPS",
    ),
    "open folder": (
        lambda folder: (write_settings(folder, public_url=PUBLIC), folder.chmod(0o755)),
        [],
        "permissions",
        "chmod 700",
    ),
    "weak token": (
        lambda folder: write_settings(folder, metrics_token="secret"),
        [],
        "secrets",
        "metrics_token",
    ),
    "lost keys": (lambda folder: shutil.rmtree(folder / "keys"), [], "secrets", "missing"),
    "empty secret": (
        lambda folder: (folder / "keys" / "cookies.key").write_bytes(b""),
        [],
        "secrets",
        "damaged",
    ),
    "study saved as text": (
        lambda folder: (folder / "studies/main/study.toml").rename(folder / "studies/main/study.toml.txt"),
        [],
        "studies",
        "take the .txt off",
    ),
    "lost journal": (lambda folder: (folder / "keys" / "journal.jsonl").unlink(), [], "keys", "journal"),
}


@only_sqlite
@pytest.mark.parametrize(("spoil", "options", "check", "words"), FAULTS.values(), ids=FAULTS)
def test_fault_is_found_and_keeps_the_collector_from_starting(
    cli, folder, person, spoil, options, check, words
):
    spoil(folder)
    assert words in findings(cli, folder, "error", *options)[check]
    outcome = cli("serve", "--dir", folder, "--port", 0, *options)
    assert (outcome.status, words in outcome.err, outcome.err.count("\n")) == (2, True, 1)


@only_sqlite
@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('public_url = "study.example.org"', "public_url"),
        ('pubilc_url = "https://study.example.org"', "did you mean public_url"),
        ("public_url = https://study.example.org", "line 1"),
        ("public_url = “https://study.example.org”", "straight quotes"),
        ('backup_dir = "a"\nbackup_dir = "b"\n', "there twice"),
        ('keys_dir = ""', "keys_dir: Name a folder"),
        ("backup_days = 1.5", "whole number"),
        ('database_url = "postgresql://clickprint:a@b@127.0.0.1/clickprint"', "%40"),
        ('database_url = "clickprint"', "database_url"),
    ],
)
def test_mistaken_setting_is_named(cli, folder, text, named):
    (folder / "settings.toml").write_text(text)
    outcome = cli("doctor", "--dir", folder)
    assert (outcome.status, named in outcome.err) == (2, True)


@only_sqlite
def test_settings_saved_by_notepad_are_read_or_the_encoding_is_named(cli, folder):
    path, text = folder / "settings.toml", '# Für die Studie\r\nlog_level = "INFO"\r\nbackup_days = "21"'
    path.write_bytes(text.encode("utf-8-sig"))
    assert [Deployment.open(folder).settings[name] for name in ("log_level", "backup_days")] == ["info", 21]
    for encoding in ("utf-16", "cp1252"):
        path.write_bytes(text.encode(encoding))
        assert "save it again" in cli("doctor", "--dir", folder).err


@only_sqlite
def test_mistake_from_elsewhere_is_not_blamed_on_the_settings_file(cli, folder, monkeypatch):
    assert "command line: public_url" in cli("serve", "--dir", folder, "--port", 0, "--public-url", "a").err
    monkeypatch.setenv("CLICKPRINT_PROXIES", "one")
    assert "environment: proxies" in cli("doctor", "--dir", folder).err


@only_sqlite
def test_setting_that_a_command_writes_takes_the_place_of_its_example(cli, folder, tmp_path):
    cli("backup", "--dir", folder, "--out", tmp_path)
    lines = (folder / "settings.toml").read_text().splitlines()
    written = f'key_backup_dir = "{tmp_path / "deployment-key-backup"}"'
    assert [line for line in lines if "key_backup_dir =" in line] == [written]


@only_sqlite
def test_wrong_folder_is_answered_with_the_deployment_near_it(cli, folder):
    for wrong in (folder.parent, folder / "studies" / "main"):
        assert cli("doctor", "--dir", wrong).err.endswith(f"try --dir {folder}.\n")


@only_sqlite
def test_refused_start_leaves_the_address_that_extensions_are_built_for(cli, folder):
    write_settings(folder, metrics_token="short")
    before = Deployment.open(folder).origin
    assert cli("serve", "--dir", folder, "--port", 0).status == 2
    assert Deployment.open(folder).origin == before


@only_sqlite
def test_database_that_cannot_be_reached_is_given_its_cause_and_remedy(cli, folder, postgres):
    remedies = {
        f"postgresql://clickprint@127.0.0.1:{free_port()}/clickprint": "PostgreSQL is running",
        postgres.url("absent"): "createdb",
        postgres.url("postgres").replace("clickprint@", "stranger@"): "check the user",
    }
    for url, remedy in remedies.items():
        write_settings(folder, database_url=url)
        assert remedy in findings(cli, folder, "error")["database"]
        assert remedy in cli("participants", "--dir", folder).err


@only_sqlite
@pytest.mark.parametrize(
    ("daily", "cause"), [("disk", "among the keys"), ("unmounted/daily", "cannot be written")]
)
def test_daily_backup_that_cannot_be_taken_is_explained(cli, folder, tmp_path, daily, cause):
    write_settings(folder, backup_dir=str(tmp_path / daily), key_backup_dir=str(tmp_path / "disk"))
    assert cause in cli("doctor", "--dir", folder).out


@only_sqlite
def test_refused_daily_backup_is_logged_with_its_cause(folder, start_app, tmp_path, caplog):
    write_settings(folder, backup_dir=str(tmp_path / "disk"), key_backup_dir=str(tmp_path / "disk"))
    run_task(start_app(folder), BACKUPS)
    assert "among the keys" in json.loads(JsonFormatter().format(caplog.records[-1]))["cause"]


def test_init_that_fails_can_be_run_again(cli, postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("CLICKPRINT_DATABASE_URL", postgres.url("absent"))
    assert "does not exist" in cli("init", tmp_path / "new").err
    monkeypatch.setenv("CLICKPRINT_DATABASE_URL", postgres.create_database())
    assert cli("init", tmp_path / "new").status == 0
    assert "not empty" in cli("init", tmp_path / "new").err
