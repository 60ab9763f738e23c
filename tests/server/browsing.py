"""Events to upload, and a look at what was stored."""

from clickprint.visits import visits_from_events
from clickprint_server.services.browsing.frames import events_of


def browse(clock, *urls, seconds=10):
    """The events of reading these pages in one tab. The clock moves on as they are read."""
    events = [{"time": clock.now, "offset": 60, "kind": "focus", "tab": 1, "window": 1}]
    for url in urls:
        events.append(
            {**events[0], "time": clock.now, "kind": "navigation", "url": url, "transition": "link"}
        )
        clock.advance(seconds=seconds)
    return [*events, {"time": clock.now, "offset": 60, "kind": "blur"}]


def stored_events(person):
    with person.app.app_context():
        return events_of(person.id)


def stored_urls(person):
    return stored_events(person)["url"].dropna().tolist()


def visits_of(participant_id):
    return visits_from_events(events_of(participant_id))
