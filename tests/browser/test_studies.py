"""One installed build serves each study of a deployment in turn."""

from types import SimpleNamespace

import pytest

from clickprint_server.operations.opening import opened
from tests.browser.collected import stored_events, stored_visits
from tests.studies import further_study, wait_for

pytestmark = pytest.mark.browser

SEARCHES = [{"sites": ["example.org"], "url_detail": "url", "query_keys": ["q"]}]


def test_a_build_records_for_one_study_and_then_for_one_that_is_created_later(study, install, web, browser):
    collector = study()
    person = install(collector)
    person.join(collector.join_url)
    earlier = SimpleNamespace(id=person.id)
    person.ask("exclude", "private.example.com")
    assert person.optional_permissions() == set()
    person.driver.get(web("early.example.com", title="Early"))

    with opened(collector.folder):
        further_study("second", capture={"titles": True, "site_rules": SEARCHES})
    person.consent(f"{collector.origin}/join/second")
    person.click("#pair")
    assert earlier.id in person.find("#replaces").text
    assert "titles" in person.find("#needs").text
    person.id = person.find("#participant").text
    person.click("#only-me")
    if browser == "firefox":
        person.click("#start")
        person.answer_permissions(allow=False)
        assert "nothing is recorded" in person.find("#failure").text
        assert person.ask("overview")["participant"] == earlier.id
    assert stored_events(collector, earlier).empty
    person.click("#start")
    person.answer_permissions()
    person.wait_until("recording")
    assert stored_visits(collector, earlier)["host"].tolist() == ["early.example.com"]
    assert "early.example" not in str(person.storage())

    person.driver.get(web("private.example.com"))
    person.driver.get(web("find.example.org", title="Found", q="tea"))
    home = person.driver.current_window_handle
    person.new_tab(f"{person.base}pages/popup.html?tab")
    wait_for(lambda: [visit.get("title") for visit in person.waiting()] == ["Found"])

    person.call("permissions.remove", {"permissions": ["tabs"]})
    person.wait_until("permission")
    popup = person.driver.current_window_handle
    person.driver.switch_to.window(home)
    person.driver.get(web("unallowed.example.com"))
    person.driver.switch_to.window(popup)
    person.click("#allow")
    person.answer_permissions()
    person.wait_until("recording")

    person.ask("withdraw", "stop")
    person.send_everything()
    wait_for(lambda: person.optional_permissions() == set())
    events = stored_events(collector, person)
    assert events["number"].tolist() == list(range(1, len(events) + 1))
    assert events[["url", "title"]].dropna(how="all").to_numpy().tolist() == [
        ["find.example.org/?q=tea", "Found"]
    ]
    assert stored_visits(collector, earlier)["host"].tolist() == ["early.example.com"]
