"""What counts as a visit, in each browser's own events."""

import pytest

from tests.browser.collected import stored_events, stored_visits
from tests.browser.web import TONE
from tests.studies import wait_for

pytestmark = pytest.mark.browser


def test_visits_have_their_transition_source_and_title(study, install, web):
    collector = study(url_detail="path", titles=True)
    person = install(collector)
    person.join(collector.join_url)
    driver = person.driver

    def links(*urls):
        return "".join(f'<a href="{url}">Link</a>' for url in urls)

    app = web(
        "app.example.com/inbox", title="App", body=f"<iframe src='{web('frame.example.com')}'></iframe>"
    )
    onward = links(web("news.example.com/nothing"), web("server.example.com", redirect=app))
    story = web("news.example.com/story", title="Story", body=onward)
    script = f"<script>location.replace('{web('paper.example.com/by-script', title='Script')}')</script>"
    meta = f"<meta http-equiv=refresh content='0;url={web('paper.example.com/by-meta', title='Meta')}'>"
    hops = [web("hop.example.com", body=body) for body in (script, meta)]
    driver.get(
        web("news.example.com/home", title="Home", body=links(story, *hops).replace("<a", "<a target=_blank"))
    )
    driver.refresh()
    home = driver.current_window_handle

    def open_tab(link, title):
        driver.switch_to.window(home)
        person.follow(f"a:nth-of-type({link})")
        person.wait_for_page(title)

    open_tab(2, "Script")
    open_tab(3, "Meta")
    driver.close()
    open_tab(1, "Story")
    person.click("a:nth-of-type(1)")
    person.click("a:nth-of-type(2)")
    person.wait_for_page("App")
    driver.execute_script(
        "history.pushState(0, '', '/sent'); history.replaceState(1, ''); location.hash = 'top'"
    )
    driver.switch_to.window(home)
    driver.get(web("news.example.com/untitled", title=""))
    driver.back()
    person.wait_for_page("Home")
    driver.execute_script(
        "document.links[0].target = ''; document.links[0].href = arguments[0]", web("down.example.com/broken")
    )
    driver.execute_script("document.links[0].click()")
    wait_for(lambda: driver.title != "Home")
    driver.switch_to.new_window("tab")
    person.send_everything()

    visits = stored_visits(collector, person)
    urls = visits.set_index("number")["url"]
    found = [
        (v.url, v.transition, urls.get(v.came_from)) for v in visits.fillna({"came_from": 0}).itertuples()
    ]
    # The driver's own navigations are "typed" in Chromium and "link" in Firefox.
    assert [found[0][0], found[7][0]] == ["news.example.com/home", "news.example.com/untitled"]
    assert found[1:7] + found[8:] == [
        ("news.example.com/home", "reload", None),
        ("paper.example.com/by-script", "link", "news.example.com/home"),
        ("paper.example.com/by-meta", "link", "news.example.com/home"),
        ("news.example.com/story", "link", "news.example.com/home"),
        ("app.example.com/inbox", "link", "news.example.com/story"),
        ("app.example.com/sent", "history", "app.example.com/inbox"),
        ("news.example.com/home", "back_forward", None),
    ]
    assert visits["title"].fillna("")[[0, 2, 3, 4, 7]].tolist() == ["Home", "Script", "Meta", "Story", ""]
    assert {"tab_opened", "tab_closed", "unrecorded"} <= set(stored_events(collector, person)["kind"])


def test_a_page_that_plays_sound_has_audible_time(study, install, web):
    collector = study()
    person = install(collector)
    person.join(collector.join_url)
    own_page = person.driver.current_window_handle
    person.driver.switch_to.new_window("tab")
    person.driver.get(web("radio.example.com", body=TONE))
    radio = person.driver.current_window_handle
    person.driver.switch_to.window(own_page)
    wait_for(lambda: "audio_on" in [event["kind"] for event in person.storage()["events"]])
    person.driver.switch_to.window(radio)
    person.send_everything()
    assert stored_visits(collector, person)["audible"].item() > 0
