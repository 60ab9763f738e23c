"""Every route, tried by every kind of visitor."""

import functools
import re
from urllib.parse import urlsplit

import pytest
from flask import request

from clickprint_consent.starters import EXAMPLE, write_study
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.exports.register import exports_of
from clickprint_server.services.jobs.running import run_now
from clickprint_server.services.payments import ledger
from clickprint_server.services.studies.versions import pick_study, sync_studies
from clickprint_server.storage.tables.staff import Role
from clickprint_server.web.access import permissions_of
from tests.server.browsing import browse
from tests.server.staff import CONSOLE, deployment_administrator, staff_member
from tests.server.web.reading import links, text
from tests.studies import only_sqlite

SITE, PANEL_ID = "private-reading.com", "5f3a9c0e1b7d"
TEAM = {role.value for role in Role}
PARTICIPANTS = {"participant", "another participant"}
STAFF = TEAM | {"another study's administrator", "the deployment's administrator"}
EVERYBODY = STAFF | PARTICIPANTS | {"nobody"}

# Who ought to get in, by address, written apart from what the routes declare. The first match counts.
STUDY = "/console/studies/<study_id>"
INTENDED = [
    (rf"{STUDY}$", TEAM),
    (rf"{STUDY}/(team|state|settings|approval)", {"administrator"}),
    (rf"{STUDY}/(participants|recruiting|surveys|payments|requests)", {"administrator", "coordinator"}),
    (rf"{STUDY}/(jobs|register/<export_id>/notice)", {"administrator", "analyst"}),
    (rf"{STUDY}/register", {"administrator", "analyst", "auditor"}),
    (rf"{STUDY}/audit", {"administrator", "auditor"}),
    (r"/console(/account|/sign-out)?$", STAFF),
    (r"/console/(new-study|extension)$", {"the deployment's administrator"}),
    (r"/console/(sign-in$|(password|join|demo|setup)/<token>$)", EVERYBODY),
    (r"/pair/<participant_id>$", {"participant"}),
    (r"/(me|welcome|pair)(/|$)", PARTICIPANTS),
    # These are open, or check a secret of their own.
    (
        r"/($|(join|enter|erased|survey|message|debriefing|static|api/v1)/"
        r"|(sign-in|sign-out|outdated|uninstalled|healthz|metrics)$)",
        EVERYBODY,
    ),
]


def undeclared(app):
    with app.app_context():
        return [
            endpoint
            for endpoint in app.view_functions
            if endpoint != "static" and not permissions_of(endpoint)
        ]


@only_sqlite
def test_a_route_with_no_declared_permission_is_noticed_and_refused(app):
    assert undeclared(app) == []
    app.add_url_rule("/forgotten", "forgotten", lambda: "secret")
    assert undeclared(app) == ["forgotten"]
    assert staff_member(app, "administrator").get("/forgotten").status_code == 403


class Walk:
    """A study with something on every page, a second study, and a visitor of each kind."""

    def __init__(self, app, folder, clock):
        self.app = app
        write_study(folder / "studies" / "other", EXAMPLE)
        with app.app_context():
            sync_studies()
        person = ScriptedPerson(app).join(f"/join/main?PROLIFIC_PID={PANEL_ID}")
        person.pair().upload(browse(clock, SITE, "example.org"))
        with app.app_context():
            study = pick_study("main")
            job = run_now(study, "export", "test", profile="pseudonymous", purpose="a test")
            self.rows = {
                "participant_id": person.id,
                "job_id": job.id,
                "export_id": exports_of(study)[0].id,
                "payout_id": ledger.pay(study, "test"),
            }
        selection = links(person.get("/me"), "delete")[0].rsplit("/", 1)[1]
        self.values = self.rows | {"selection": selection, "slug": "main", "number": 1, "browser": "chrome"}
        self.values |= {"section": "surveys", "code": "de"}
        self.visitors = {role: staff_member(app, role) for role in TEAM} | {
            "another study's administrator": staff_member(app, "administrator", study="other"),
            "the deployment's administrator": deployment_administrator(app),
            "participant": person,
            "another participant": ScriptedPerson(app).join("/join/main?PROLIFIC_PID=somebodyelse"),
            "nobody": ScriptedPerson(app),
        }
        self.tokens = {
            name: re.search(r'name="csrf_token" value="([^"]+)"', visitor.get("/sign-in").text)[1]
            for name, visitor in self.visitors.items()
        }

    def routes(self):
        for rule in self.app.url_map.iter_rules():
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                yield rule, method

    def request(self, name, rule, method, study="main", token=True):
        values = {
            argument: (self.values | {"study_id": study}).get(argument, "x") for argument in rule.arguments
        }
        path = self.app.url_map.bind("localhost").build(rule.endpoint, values, method=method)
        form = {"csrf_token": self.tokens[name]} if method == "POST" and token else None
        return self.visitors[name].browser.open(path, method=method, data=form, buffered=True)


@pytest.fixture
def walk(app, folder, clock):
    return Walk(app, folder, clock)


def watch_views(app):
    """Note each view that is reached. Only a GET goes on into it, so that the walk changes nothing."""
    reached = []

    def watched(view):
        @functools.wraps(view)
        def note(**arguments):
            reached.append(request.endpoint)
            return view(**arguments) if request.method == "GET" else "reached"

        return note

    app.view_functions.update({endpoint: watched(view) for endpoint, view in app.view_functions.items()})
    return reached


panel_study = pytest.mark.study(recruiting={"mode": "panel"}, payments={"amount": 10, "days": 5})


@panel_study
def test_each_route_admits_exactly_the_intended_visitors_and_shows_them_only_their_part(app, walk):
    reached, person = watch_views(app), walk.visitors["participant"]
    for rule, method in walk.routes():
        intended = next((who for pattern, who in INTENDED if re.match(pattern, rule.rule)), None)
        assert intended is not None, f"say in INTENDED who may use {rule}"
        for name in sorted(EVERYBODY):
            reached.clear()
            answer, case = walk.request(name, rule, method), f"{method} {rule} as {name}"
            served = bool(reached) and not (rule.rule.startswith("/pair/") and answer.location)
            assert served == (name in intended), case
            assert answer.status_code < 500, case
            if not served:
                assert answer.status_code in (302, 303, 403, 404), case
            if name != "participant":
                assert PANEL_ID.encode() not in answer.data, case
            if name not in ("participant", "analyst", "administrator"):
                assert SITE.encode() not in answer.data, case
            if name not in ("participant", "coordinator", "auditor", "administrator"):
                assert person.id.encode() not in answer.data.replace(answer.request.path.encode(), b""), case

    for rule, method in walk.routes():
        if method == "POST" and not rule.rule.startswith("/api/"):
            reached.clear()
            for name in ("participant", "administrator"):
                assert walk.request(name, rule, method, token=False).status_code == 400, rule
            assert reached == [], f"{rule} takes a form with no CSRF token"


@only_sqlite
@panel_study
def test_staff_cannot_reach_another_studys_rows_through_their_own_study(walk):
    tried = 0
    for rule, method in walk.routes():
        if "study_id" in rule.arguments and rule.arguments & set(walk.rows):
            answer = walk.request("another study's administrator", rule, method, study="other")
            assert answer.status_code == 404, f"{method} {rule}"
            tried += 1
    assert tried >= 10
    outsider = walk.visitors["another study's administrator"]
    page = "/console/studies/other/participants"
    for known in (PANEL_ID, walk.rows["participant_id"]):
        assert outsider.submit(page, f"{page}/find", id=known).status_code == 400
    assert text(outsider.get(CONSOLE)) == text(outsider.get("/console/studies/none"))


@only_sqlite
def test_the_pairing_address_gives_nobody_else_a_page(app, person, clock):
    address = f"/pair/{person.id}"
    assert person.browser.get(address).status_code == 200
    strangers = [
        ScriptedPerson(app),
        ScriptedPerson(app).join("/join/main"),
        staff_member(app, "administrator"),
    ]
    tries = [
        ("GET", address),
        ("POST", address),
        ("PUT", address),
        ("GET", f"{address}/"),
        ("GET", f"{address}?a=%00"),
    ]
    answers = [stranger.browser.open(path, method=method) for stranger in strangers for method, path in tries]
    clock.advance(minutes=61)
    for answer in (*answers, person.browser.get(address)):
        assert answer.status_code in (302, 303)
        assert not urlsplit(answer.location).path.startswith("/pair")


@only_sqlite
def test_the_pairing_address_redirects_even_when_the_server_fails(app, person, monkeypatch):
    app.testing = False
    monkeypatch.setattr("clickprint_server.web.access.signed_in_participant", lambda: 1 / 0)
    assert person.browser.get("/me").status_code == 500
    assert person.browser.get(f"/pair/{person.id}").status_code == 303
