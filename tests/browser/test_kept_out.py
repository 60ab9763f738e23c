"""What a person or the policy kept out stays out, in real browsers."""

import json

import pytest

from tests.browser.collected import stored_visits
from tests.browser.drivers import RESTORING
from tests.browser.wiretap import tapped
from tests.studies import wait_for

pytestmark = pytest.mark.browser

RELOADS = (
    "location.reload()",
    "location.href = location.href",
    "document.head.innerHTML += '<meta http-equiv=refresh content=0>'",
)


def reload_by(person, script):
    person.driver.execute_script(f"document.title = 'Leaving'; {script}")
    person.wait_for_page("A page")


def test_a_page_from_a_pause_or_a_removed_one_never_comes_back(browser, study, install, web):
    collector = study(url_detail="path")
    person = install(collector, **RESTORING[browser])
    person.join(collector.join_url)
    driver, own_page = person.driver, person.driver.current_window_handle
    tabs = [person.new_tab(web("hidden-removed.example.com/story"))]
    driver.switch_to.window(own_page)
    person.ask("remove", wait_for(person.waiting)[0]["key"])
    person.ask("pause")
    tabs.append(person.new_tab(web("hidden-paused.example.com/story")))
    driver.switch_to.window(own_page)
    person.ask("resume")

    for tab in tabs:
        driver.switch_to.window(tab)
        for script in RELOADS:
            reload_by(person, script)
        driver.execute_script("history.replaceState(0, '', '/further?q=more')")
        driver.refresh()
    # Discarding comes after the restart, when the driver holds none of these tabs.
    driver.switch_to.window(own_page)
    person.restart()

    def look_at_each():
        own = person.call("tabs.getCurrent")["id"]
        for tab in person.call("tabs.query", {"active": False}):
            person.call("tabs.update", tab["id"], {"active": True})
        found = [person.tab_at(name) for name in ("hidden-removed", "hidden-paused")]
        person.call("tabs.update", own, {"active": True})
        return found

    for tab in look_at_each():
        person.call("tabs.discard", tab)
    assert len(person.call("tabs.query", {"discarded": True})) >= 2
    tab = look_at_each()[0]
    person.call("tabs.update", tab, {"active": True})
    person.call("tabs.update", tab, {"url": web("next.example.com")})
    person.tab_at("next.example.com")
    assert "hidden" not in json.dumps(person.storage())
    person.send_everything()
    assert stored_visits(collector, person)["url"].tolist() == ["next.example.com"]


def test_rules_keep_out_what_an_address_hides(study, install, web, cleanup):
    rules = [
        {"sites": ["example.net"], "url_detail": "domain"},
        {"sites": ["example.org"], "url_detail": "path"},
        {
            "sites": ["finder.*"],
            "subdomains": ["www"],
            "paths": ["/search"],
            "url_detail": "url",
            "query_keys": ["q"],
        },
    ]
    collector = study(site_rules=rules, excluded_sites=["hidden-club.com"])
    origin, requests = cleanup.enter_context(tapped(collector))
    person = install(collector)
    person.join(f"{origin}/join/main")
    # Browsers insist on HTTPS for the well-known hosts, so these are others of the same shapes.
    pages = {
        "www.finder.co.uk/url?q=hidden": "www.finder.co.uk",
        "www.finder.co.uk/search?q=tea&token=hidden": "www.finder.co.uk/search?q=tea",
        "mail.finder.co.uk/search?q=hidden": "mail.finder.co.uk",
        "example.org/password-reset/hidden": "example.org/password-reset/{id}",
        "example.org/staff/contact/hidden-name": "example.org/staff/{id}/{id}",
        "amp.example.com/c/s/www.webmd.com/hidden": None,
        "www-hidden-club-com.ezproxy.example.edu/": None,
        "translate.example.com/website?u=https%3A%2F%2Fhidden-club.com": None,
        "archive.example.com/web/2020/https://www.hiddensavingsbank.com/": None,
        "www.hiddensavingsbank.com/": None,
        "www.hidden-rencontres.fr/": None,
        "www.doctoralia.fr/hidden": None,
        "www.medicaljobs.example.com/": "www.medicaljobs.example.com",
        "forum.example.net/": None,
        "alice.wordpress.com/": None,
    }
    for page in pages:
        person.driver.get(web(page))
    person.open("review")
    wait_for(lambda: "*.wordpress.com" in [visit["url"] for visit in person.waiting()])
    for site in ("forum.example.net", "alice.wordpress.com"):
        person.ask("exclude", site)
    person.send_everything()
    assert stored_visits(collector, person)["url"].tolist() == list(filter(None, pages.values()))
    assert "hidden" not in "".join(requests)
