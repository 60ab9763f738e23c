"""Dwell at a real desktop, against the script's own clock."""

import pytest

from tests.browser.attention import IDLE_SECONDS, sit
from tests.browser.collected import stored_events, stored_visits
from tests.browser.desktop import Desktop

pytestmark = pytest.mark.browser

TOLERANCE = 1.5


def test_dwell_follows_tabs_windows_other_applications_and_idleness(study, install, web, cleanup):
    collector = study(idle_seconds=IDLE_SECONDS)
    desktop = cleanup.enter_context(Desktop())
    person = install(collector, display=desktop.display)
    person.join(collector.join_url)
    expected = sit(person, desktop, web)
    person.send_everything()

    visits, events = stored_visits(collector, person), stored_events(collector, person)
    assert sorted(visits["host"]) == list(expected)
    for visit in visits.itertuples():
        for measure, (least, most) in expected[visit.host].items():
            seconds = getattr(visit, measure)
            print(f"{visit.host}: {measure} {seconds:.2f} s measured, {least:.2f} to {most:.2f} s scripted")
            assert least - TOLERANCE <= seconds <= most + TOLERANCE, events.to_string()
    assert {"focus", "blur", "idle", "active", "tab_opened", "tab_shown"} <= set(events["kind"])
