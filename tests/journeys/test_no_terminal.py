"""From two commands to an approved study, an upload, an amendment and an export, all in real Chromium."""

import re
import zipfile
from urllib.parse import urlsplit

import pandas as pd
import pytest

from tests.browser import drivers
from tests.browser.packet import Packet
from tests.browser.participant import Participant
from tests.browser.web import small_web
from tests.journeys.pages import Visitor
from tests.studies import serving, wait_for

pytestmark = pytest.mark.browser

PASSWORD = "correct horse battery"
ONLY_THE_LAB_KNOWS = {
    "study.institution": "Example University",
    "study.researcher": "The example study team",
    "study.contact": "study@example.org",
    "study.board": "The example ethics board",
    "form.payment.en": "You are not paid.",
    "form.data_protection.en": "privacy@example.org",
}


@pytest.fixture
def researcher(tmp_path, cli):
    """At the link that `serve` has printed."""
    assert cli("init", tmp_path / "lab").status == 0
    with (tmp_path / "log").open("wb") as log, serving(tmp_path / "lab", log=log) as collector:
        driver = drivers.chromium(tmp_path / "researcher")
        try:
            visitor = Visitor(driver, collector.origin, tmp_path / "downloads")
            visitor.go(urlsplit(re.search(r"\S+/console/setup/\S+", (tmp_path / "log").read_text())[0]).path)
            yield visitor
        finally:
            drivers.kill(driver)


def create_study(researcher):
    researcher.check()
    researcher.fill(name="First", new_password=PASSWORD, repeated=PASSWORD)
    researcher.press("#save")
    researcher.check()
    researcher.find("[name=template][value=experiment]").send_keys(" ")
    researcher.press("#create")
    researcher.tab("Approval")
    researcher.check()
    researcher.press("#complete")
    researcher.fill(**ONLY_THE_LAB_KNOWS)
    researcher.press("#save")


def approve_and_activate(researcher):
    researcher.press("#approve")
    researcher.check()
    researcher.press("#activate")


def test_a_lab_runs_a_study_with_no_further_command_and_no_file_edited(researcher, tmp_path):
    create_study(researcher)
    researcher.tab("Approval")
    packet = researcher.download("#packet", "main-packet-*.html")
    researcher.fill(protocol="P-1")
    researcher.check()
    approve_and_activate(researcher)
    researcher.tab("Recruiting")
    link = researcher.text("#join-link")

    researcher.go("/console")
    researcher.check()
    researcher.press("#extension")
    researcher.check()
    with zipfile.ZipFile(researcher.download("#download", "*extension*.zip")) as archive:
        archive.extractall(tmp_path / "extension")

    with small_web() as web, Participant("chromium", tmp_path / "extension", tmp_path / "profile") as person:
        person.join(link)
        person.driver.get(web("news.example.com/before"))
        person.send_everything()

        researcher.go("/console/studies/main/settings/capture")
        researcher.find("[name='capture.url_detail'][value=path]").send_keys(" ")
        researcher.press("#save")
        researcher.tab("Approval")
        assert "forces re-consent" in researcher.text(".reconsent")
        assert "more of each address" in researcher.text(".reconsent")
        researcher.check()
        approve_and_activate(researcher)

        person.driver.get(f"{researcher.origin}/me/amendment")
        person.click("#agree")
        person.find(".notice[role=status]")
        person.open("popup")
        wait_for(lambda: "'url_detail': 'path'" in str(person.storage()))
        person.driver.get(web("news.example.com/after"))
        person.send_everything()

    researcher.tab("Analyse and export")
    researcher.fill(profile="pseudonymous", purpose="A first look")
    researcher.press("#export")
    researcher.find("[data-state=done]")
    with zipfile.ZipFile(researcher.download("#download", "main-export-*.zip")) as archive:
        [table] = (name for name in archive.namelist() if name.endswith("/visits.csv"))
        assert pd.read_csv(archive.open(table))["url"].tolist() == [
            "news.example.com",
            "news.example.com/after",
        ]

    researcher.go("/console/studies/main/audit/log")
    assert "command:" not in researcher.text()
    researcher.go("/console/studies/main/audit/checkpoint")
    bundle = researcher.download("#bundle", "main-bundle-*.zip")
    board = Packet(researcher.driver, packet)
    board.choose(bundle)
    assert researcher.find("#verifier").get_attribute("data-state") == "sound"
