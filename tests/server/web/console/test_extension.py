"""The lab's extension: its id, the console's page, and where participants are sent for it."""

import io
import json
import re
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import pytest

from clickprint_server.core.settings import write_settings
from clickprint_server.operations.opening import opened
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.consent import log
from clickprint_server.services.studies import lifecycle
from clickprint_server.services.studies.versions import pick_study
from tests.server.operations.backups.first_format import FIXTURE
from tests.server.staff import deployment_administrator
from tests.server.web.reading import text
from tests.studies import further_study, only_sqlite

PAGE = "/console/extension"
STORE = "https://store.example.org/ours"


def gecko_id(archive, manifest="manifest.json"):
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        return json.loads(files.read(manifest))["browser_specific_settings"]["gecko"]["id"]


def offered(app, slug):
    """The address of the store for Chrome, if any, and the id of the download for Firefox."""
    person = ScriptedPerson(app).join(f"/join/{slug}")
    store = re.search(r'id="store-chrome" href="([^"]+)"', person.get("/welcome").text)
    return store and store[1], gecko_id(person.get("/welcome/extension-firefox.zip").data)


@pytest.fixture
def built_id(cli, tmp_path):
    def build(folder, *options):
        outcome = cli("extension", "build", "--dir", folder, "--out", tmp_path / "build", *options)
        assert outcome.status == 0, outcome.err
        return gecko_id((tmp_path / "build" / "firefox.zip").read_bytes())

    return build


@only_sqlite
@pytest.mark.study(install={"chrome": STORE})
def test_the_labs_build_keeps_its_id_and_serves_later_studies(app, folder, built_id, back_up, restore):
    lab, archive = built_id(folder), back_up()
    with app.app_context():
        further_study("a-later-one")
        lifecycle.close(pick_study("main"), "test")
    assert offered(app, "a-later-one") == (STORE, lab)
    assert restore(archive).status == 0
    assert built_id(folder) == built_id(folder, "--study", "main") == lab
    assert built_id(folder, "--study", "a-later-one") != lab


@only_sqlite
def test_the_console_gives_what_the_command_writes_and_logs_who_built_it(app, folder, built_id, tmp_path):
    with app.app_context():
        further_study("second")
    answer = deployment_administrator(app).submit(PAGE)
    built_id(folder)
    written = {
        path.relative_to(tmp_path / "build").as_posix(): path for path in tmp_path.glob("build/**/*.*")
    }
    with zipfile.ZipFile(io.BytesIO(answer.data)) as files:
        assert {name for name in files.namelist() if not name.endswith("/")} == set(written)
        assert files.read("store/listing.md") == written["store/listing.md"].read_bytes()
        version = json.loads(files.read("chromium/manifest.json"))["version"]
    for slug in ("main", "second"):
        with app.app_context():
            builds = [entry.body for entry in log.entries(slug) if entry.body["kind"] == "extension_built"]
        assert [body["actor"].partition(":")[0] for body in builds] == ["staff", "command"]
        assert builds[0]["build"] == version


@only_sqlite
def test_an_address_that_no_build_may_trust_is_explained(folder, start_app):
    write_settings(folder, public_url="http://study.example.org")
    assert "unencrypted" in text(deployment_administrator(start_app(folder)).get(PAGE))


def test_studies_of_the_first_format_keep_the_ids_of_their_installed_builds(tmp_path, start_app, built_id):
    """The ids are those that 0.1.0 gives for this deployment."""
    with tarfile.open(FIXTURE) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "deployment"
    with closing(sqlite3.connect(folder / "clickprint.sqlite")) as database, database:
        database.execute("CREATE TEMP TABLE copy AS SELECT * FROM studies")
        database.execute("UPDATE copy SET id = 'panel'")
        database.execute("INSERT INTO studies SELECT * FROM copy")
    with opened(folder):
        further_study("panel")
        further_study("later")
    app, lab, panel = (
        start_app(folder),
        "{08433458-bb85-5e8a-9a0e-92d0df9fbd21}",
        "{b7239fde-af20-59c4-8d5a-3e9b6cd22698}",
    )
    assert (built_id(folder), built_id(folder, "--study", "panel")) == (lab, panel)
    assert (offered(app, "later")[1], offered(app, "panel")[1]) == (lab, panel)
    update = deployment_administrator(app).submit(PAGE, study="panel")
    assert gecko_id(update.data, "firefox/manifest.json") == panel
