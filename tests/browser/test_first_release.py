"""An installed extension of the first release, under today's collector and through its update."""

import hmac
import io
import json
import subprocess
import sys
import tarfile

import pytest

from clickprint_server.operations.opening import opened
from clickprint_server.services.monitoring.progress import standings
from clickprint_server.services.studies.policies import stored_policy
from clickprint_server.services.studies.versions import offered_version, pick_study
from clickprint_server.storage.keys import current_keys
from tests.browser.collected import extension_for, stored_events, stored_visits
from tests.browser.drivers import ROOT, program
from tests.browser.participant import Participant
from tests.browser.wiretap import tapped
from tests.studies import wait_for

pytestmark = pytest.mark.browser

FIRST_RELEASE = "28914ac"
_BUILD = """
import json, pathlib, sys
from clickprint_extension.build import build
build(**json.load(sys.stdin), version="0.1", out=pathlib.Path(sys.argv[1]))
"""


def first_build(collector, origin, folder):
    """Build the extension as the first release did, from its source in the repository's history."""
    command = [program("git", "apt install git"), "archive", FIRST_RELEASE, "extension/clickprint_extension"]
    source = subprocess.run(command, cwd=ROOT, capture_output=True)
    if source.returncode:
        pytest.skip(f"needs commit {FIRST_RELEASE}: git fetch --unshallow")
    with tarfile.open(fileobj=io.BytesIO(source.stdout)) as archive:
        archive.extractall(folder, filter="data")
    with opened(collector.folder):
        study = pick_study(None)
        identity = hmac.digest(current_keys().secret("log"), f"extension/{study.id}".encode(), "sha256")
        policy = stored_policy(offered_version(study).policy_digest).to_dict()
        given = {"origin": origin, "study_name": study.name, "policy": policy, "identity": identity.hex()}
    command = [sys.executable, "-c", _BUILD, folder / "build"]
    subprocess.run(command, cwd=folder / "extension", input=json.dumps(given), text=True, check=True)
    return folder / "build"


def is_outdated(collector):
    with opened(collector.folder):
        [person] = standings(pick_study(None), rehearsal=False)
        return person.outdated


def test_a_first_build_sends_within_the_policy_and_keeps_its_queue_through_the_update(
    browser, study, web, tmp_path, cleanup
):
    collector = study(url_detail="path")
    origin, requests = cleanup.enter_context(tapped(collector))
    build = first_build(collector, origin, tmp_path)
    person = cleanup.enter_context(Participant(browser, build, tmp_path / "profile"))
    person.join(f"{origin}/join/main")

    def browse(*pages):
        for page in pages:
            person.driver.get(web(page))
        person.open("review")
        wait_for(person.waiting)

    # The first release can judge neither a name nor an inner host, and lacks the mask for `staff`.
    browse(
        "www.hiddensavingsbank.com",
        "archive.example.com/web/2020/https://www.hiddensavingsbank.com",
        "www.lemonde.fr/staff/hidden",
    )
    person.send_everything()
    assert stored_visits(collector, person)["url"].tolist() == ["lemonde.fr"]
    assert is_outdated(collector)

    browse("www.lefigaro.fr/staff/hidden")
    waiting = person.waiting()
    extension_for(collector, build)
    person.update()
    person.ask("checkIn")
    assert person.waiting() == waiting
    person.driver.get(web("news.example.com/staff/hidden"))
    person.send_everything()

    urls = ["lemonde.fr", "lefigaro.fr", "news.example.com/staff/{id}"]
    assert stored_visits(collector, person)["url"].tolist() == urls
    numbers = stored_events(collector, person)["number"].tolist()
    assert numbers == list(range(1, len(numbers) + 1))
    assert "hidden" not in "".join(requests)
    assert not is_outdated(collector)

    # Removing the extension closes its pages, so another tab has to stay.
    driver, own_page = person.driver, person.driver.current_window_handle
    known = {own_page, *driver.window_handles, person.new_tab("about:blank")}
    driver.switch_to.window(own_page)
    driver.execute_script("setTimeout(() => chrome.management.uninstallSelf(), 100)")
    driver.switch_to.window(wait_for(lambda: set(driver.window_handles) - known).pop())
    assert "erase" in person.find("main").text
    assert driver.current_url == f"{origin}/uninstalled"
