"""The tabs at the top of a page. A visitor sees those that they may use."""

from flask import g, request, url_for

from clickprint_server.core.errors import N_
from clickprint_server.web.access import GRANTED, Permission, permissions_of
from clickprint_server.web.languages import gettext

_TABS = {
    "dashboard.overview": N_("Overview"),
    "dashboard.visits": N_("Visits"),
    "dashboard.recognisable": N_("How recognisable?"),
    "dashboard.data": N_("Your data"),
    "dashboard.browsers": N_("Browsers"),
    "participants.receipts": N_("Consent"),
    "dashboard.study": N_("Study and contacts"),
    "monitoring.overview": "Overview",
    "settings.overview": "Settings",
    "approval.overview": "Approval",
    "monitoring.participants": "Participants",
    "recruiting.overview": "Recruiting",
    "surveys.overview": "Surveys",
    "payments.overview": "Payments",
    "jobs.overview": "Analyse and export",
    "requests.find": "Requests",
    "audit.overview": "Audit",
    "exports.overview": "Export register",
    "staff.team": "Team",
}


def menu() -> list[tuple[str, str, bool]]:
    """Each tab's text and address, and whether this page is under it."""
    held = GRANTED[g.role] if "role" in g else {Permission.PARTICIPANT} if g.get("participant") else set()
    tabs = {url_for(endpoint): label for endpoint, label in _TABS.items() if permissions_of(endpoint) & held}
    # Every page's address starts with that of the first tab, so only an exact match counts for it.
    above = [address for address in list(tabs)[1:] if f"{request.path}/".startswith(f"{address}/")]
    current = max(above, key=len, default=request.path)
    return [(gettext(label), address, address == current) for address, label in tabs.items()]
