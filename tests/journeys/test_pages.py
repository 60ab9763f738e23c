"""A participant, a coordinator, an analyst and an auditor, by keyboard in real Chromium against gunicorn."""

import json
import re
import zipfile
from urllib.parse import urlsplit

import pytest
import requests

from clickprint_consent.starters import change_study
from clickprint_server.core.clock import system_clock
from clickprint_server.core.settings import write_settings
from clickprint_server.operations.opening import opened
from clickprint_server.services.surveys.tokens import token_of
from tests.browser import drivers
from tests.journeys.pages import Visitor
from tests.rig.filling import filled_study
from tests.studies import serving

pytestmark = pytest.mark.browser

CONSOLE = "/console/studies/main"
PANEL_ID, PASSWORD = "5f3a9c0e1b7d", "correct horse battery"
SETTINGS = {
    "recruiting": {"completion_url": "https://panel.example.org/done?cc=C1"},
    "payments": {"amount": 20, "days": 28},
    "surveys": [
        {"name": "first", "title": "About you", "url": "https://survey.example.org/", "open_days": 60}
    ],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Six simulated people with two weeks of browsing, and a panel from which more can join."""
    folder = tmp_path_factory.mktemp("pages") / "deployment"
    people = filled_study(folder, people=6, events=6000, days=14, **SETTINGS)
    change_study(folder / "studies" / "main", {"recruiting": {"mode": "panel"}})
    write_settings(folder, log_level="info")
    with (folder.parent / "log").open("wb") as log, serving(folder, "--workers", "1", log=log) as collector:
        yield collector, people


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    browser = drivers.chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    drivers.kill(browser)


@pytest.fixture
def visitor(study, driver, tmp_path):
    return Visitor(driver, study[0].origin, tmp_path)


@pytest.fixture
def sign_in_as(study, visitor, cli):
    def sign_in(role):
        added = cli("staff", "add", f"The {role}", "--role", role, "--dir", study[0].folder)
        visitor.go(urlsplit(re.search(r"http\S+", added.out)[0]).path)
        visitor.fill(new_password=PASSWORD, repeated=PASSWORD)
        visitor.press("#save")

    return sign_in


def test_a_newcomer_comes_from_a_panel_and_leaves_no_secret_in_the_log(study, visitor):
    collector = study[0]
    visitor.go(f"/join/main?PROLIFIC_PID={PANEL_ID}")
    visitor.check()
    visitor.press("#agree")
    visitor.check()
    recovery_code = visitor.text("#recovery-code")
    assert visitor.texts("#completion") == []
    visitor.press("#pair")
    address = urlsplit(visitor.driver.current_url)
    pairing = {
        "participant": address.path.removeprefix("/pair/"),
        "code": address.fragment.removeprefix("code="),
    }
    api = f"{collector.origin}/api/v1"
    token = requests.post(f"{api}/devices", json=pairing | {"sent_at": system_clock()}).json()["token"]
    link = requests.post(
        f"{api}/sign-in-links", json={}, headers={"Authorization": f"Bearer {token}"}
    ).json()["url"]
    visitor.driver.get(link)
    assert visitor.find("#completion").get_attribute("href") == SETTINGS["recruiting"]["completion_url"]
    assert "No visits are stored" in visitor.text()
    visitor.check()

    log = (collector.folder.parent / "log").read_text()
    entries = "".join(line for line in log.splitlines() if line.startswith("{"))
    assert "/join/<slug>" in entries
    assert "127.0.0.1" not in entries
    for secret in (PANEL_ID, recovery_code, pairing["code"], token, urlsplit(link).path):
        assert secret not in log


def test_a_participant_explores_their_browsing_and_deletes_a_site(study, visitor):
    visitor.go("/me")
    visitor.check()
    visitor.fill(recovery_code=study[1][0].recovery_code)
    visitor.press("#sign-in")
    visitor.check_every_link(".tabs a")
    visitor.tab("Overview")
    site = visitor.text("#top-sites a")
    visitor.press("#top-sites a")
    assert all(site in url for url in visitor.texts("#visits td.url"))
    visitor.press("#choose-deletion")
    visitor.check()
    visitor.fill(site=site)
    visitor.press("#preview-site")
    visitor.check()
    visitor.press("#confirm-delete")
    visitor.tab("Your data")
    held = json.loads(visitor.download("#everything-json", "everything.json").read_bytes())
    assert held["visits"]
    assert site not in {visit["domain"] for visit in held["visits"]}
    visitor.press("footer a[lang=de]")
    assert visitor.text("h1") == "Ihre Daten"
    visitor.press("#withdraw")
    visitor.check()


def test_a_coordinator_follows_progress_and_pays(study, visitor, sign_in_as):
    sign_in_as("coordinator")
    visitor.press("#sign-out")
    visitor.check()
    visitor.fill(name="the coordinator", password=PASSWORD)
    visitor.press("#sign-in")
    visitor.check_every_link(".tabs a")
    visitor.tab("Participants")
    visitor.fill(id=study[1][1].participant)
    visitor.press("#find")
    visitor.check()
    assert visitor.texts(".strip .browsing")
    visitor.tab("Payments")
    visitor.press("#pay")
    lines = visitor.download("#ledger button", "bonus-*.csv").read_text().splitlines()
    assert sorted(line.split(",")[0] for line in lines) == sorted(person.participant for person in study[1])
    assert visitor.texts("#pay") == []


def test_an_analyst_gets_an_export_and_a_report_and_participants_their_own_result(study, visitor, sign_in_as):
    sign_in_as("analyst")
    visitor.tab("Analyse and export")
    with opened(study[0].folder):
        token = token_of(study[1][0].participant)
    # Larger than any other form may be.
    (survey := visitor.downloads / "pre.csv").write_text(
        f"token,age\n{token},31\n" + f"{'x' * 999},9\n" * 2500
    )
    for part in ("surveys", "further-surveys", "classes"):
        visitor.find(f"#export-{part} > summary").send_keys("\n")
    visitor.fill(**{"survey": str(survey), "survey-id": "token", "survey-columns": "age"})
    visitor.check()
    visitor.press("#export")
    visitor.find("[data-state=done]")
    visitor.check()
    with zipfile.ZipFile(visitor.download("#download", "*.zip")) as archive:
        assert {"visits.csv", "survey.csv", "manifest.json"} <= {
            name.split("/")[1] for name in archive.namelist()
        }
    visitor.tab("Export register")
    visitor.check()
    visitor.press("#register a")
    visitor.check()
    visitor.tab("Analyse and export")
    assert not visitor.find("#attribute-settings").is_displayed()
    visitor.find("#search-settings summary").send_keys("\n")
    visitor.find("[name=search-threshold]").clear()
    visitor.fill(**{"search-threshold": "80"})
    visitor.check()
    visitor.press("#analyse")
    visitor.find("[data-state=done]")
    assert "at 80%" in visitor.text("#summary")
    visitor.press("#report")
    assert "session" in visitor.text()
    assert visitor.find("figure img").get_property("naturalWidth") > 0

    visitor.go("/sign-in")
    visitor.fill(recovery_code=study[1][2].recovery_code)
    visitor.press("#sign-in")
    visitor.tab("How recognisable?")
    assert "among 6 people" in visitor.text("#outcome")
    visitor.check()


def test_an_administrator_edits_the_study_by_keyboard_and_repairs_its_file(study, visitor, sign_in_as):
    file = study[0].folder / "studies" / "main" / "study.toml"
    sign_in_as("administrator")
    visitor.tab("Settings")
    visitor.check()
    visitor.press("#sections a[href$=capture]")
    before = file.read_text(encoding="utf-8")
    visitor.press("[name=add]")
    visitor.driver.switch_to.active_element.send_keys("bbc.*")
    # Enter in a field saves, and does not press the Remove button that comes first.
    visitor.press("[name='capture.idle_seconds']")
    assert visitor.texts(".row .problem") == ["Fill this in."]
    visitor.check()
    visitor.find(".row [type=radio][value=path]").send_keys(" ")
    visitor.press("#save")
    added = '\n[[capture.site_rules]]\nsites = ["bbc.*"]\nurl_detail = "path"\n'
    assert file.read_text(encoding="utf-8").replace(added, "") == before

    visitor.go(f"{CONSOLE}/settings/forms/de")
    visitor.check()
    visitor.press("#preview")
    visitor.fill(address="https://www.bbc.co.uk/news/83412907")
    visitor.press("#reduce")
    assert visitor.text("#recorded") == "www.bbc.co.uk/news/{id}"
    visitor.check()
    file.write_text("[study")
    visitor.tab("Settings")
    visitor.check()
    visitor.press("#restore")
    assert added in file.read_text(encoding="utf-8")


def test_an_auditor_reads_the_consent_record_and_nothing_else(study, visitor, sign_in_as):
    sign_in_as("auditor")
    assert visitor.texts(".tabs a") == ["Overview", "Audit", "Export register"]
    visitor.tab("Audit")
    visitor.check_every_link("main nav.choices a")
    visitor.go(f"{CONSOLE}/audit/report")
    visitor.check_on_paper()
    visitor.go(f"{CONSOLE}/audit/people/{study[1][3].participant}")
    assert study[1][3].participant in visitor.text("h1")
    visitor.check()
    visitor.go(f"{CONSOLE}/jobs")
    assert visitor.text("h1") == "This page is not open to you"
    visitor.check()
