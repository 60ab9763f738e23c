"""The researcher's side of a browser test: building the extension, and reading what arrived."""

from clickprint_server.operations.opening import opened
from clickprint_server.services.browsing.frames import events_of
from clickprint_server.services.devices.builds import build_extension
from clickprint_server.services.devices.pairing import devices_of
from clickprint_server.services.participants.enrolment import by_id
from tests.server.browsing import visits_of


def extension_for(collector, out):
    with opened(collector.folder):
        build_extension(None, out)
    return out


def stored_events(collector, person):
    with opened(collector.folder):
        return events_of(person.id)


def stored_visits(collector, person):
    with opened(collector.folder):
        return visits_of(person.id)


def stored_devices(collector, person):
    with opened(collector.folder):
        return devices_of(by_id(person.id))
