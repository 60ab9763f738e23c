"""Every form, sent twice, from a stale page, and after the sign-in has ended."""

import re
from collections import Counter
from urllib.parse import urlsplit

import pyotp
import pytest
import sqlalchemy as sa
from werkzeug.security import generate_password_hash

from clickprint_consent.starters import change_study
from clickprint_server.core.clock import as_date
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.exports.register import exports_of
from clickprint_server.services.jobs import queue
from clickprint_server.services.jobs.running import run_now
from clickprint_server.services.recruiting import invitations
from clickprint_server.services.staff import accounts, credentials
from clickprint_server.storage.database import Model, db
from clickprint_server.storage.tables.staff import Role
from clickprint_server.web.links import setup_url
from tests.server.browsing import browse
from tests.server.scenes import amend, join, logged, on_study
from tests.server.staff import CONSOLE, staff_member
from tests.server.web.reading import element, links, text
from tests.server.web.sending import open_form, twin
from tests.studies import only_sqlite

PASSWORD = "a long enough password"
NOTHING = "Nothing was changed"
SAME, OUT_OF_DATE, AGAIN = "changes nothing more", "is out of date", "is a new request"
"""What a second tab's copy of a form is, once the first tab has sent it."""


@pytest.fixture(autouse=True)
def quick_passwords(monkeypatch):
    monkeypatch.setattr(
        credentials,
        "generate_password_hash",
        lambda password: generate_password_hash(password, "pbkdf2:sha256:1"),
    )


def stored(app):
    """All that the database holds, but for what lasts minutes."""
    with app.app_context():
        return {
            name: Counter(db.session.execute(sa.text(f"SELECT * FROM {name}")))
            for name in Model.metadata.tables
            if name not in ("attempts", "form_answers", "one_time_codes")
        }


def shown(answer):
    is_page = answer.mimetype == "text/html" and "Content-Disposition" not in answer.headers
    return answer.status_code, answer.request.path, text(answer) if is_page else answer.data


def with_password(app, role, name):
    with app.app_context():
        credentials.set_password(accounts.create_account(name), credentials.hash_password(PASSWORD))
    member = staff_member(app, role, name=name)
    member.sign_in_page, member.credentials = "/console/sign-in", {"name": name, "password": PASSWORD}
    return member


def with_code(person):
    person.sign_in_page, person.credentials = "/sign-in", {"recovery_code": person.recovery_code}
    return person


def signed_in_as(person, browser):
    return browser.submit(person.sign_in_page, **person.credentials)


class Walk:
    """Sends each form in every way that a hurried person would, and notes which routes it has tried."""

    def __init__(self, app, clock):
        self.app, self.clock, self.tried, self.stranger = app, clock, set(), None

    def __call__(self, visitor, page, action=None, /, *, second_tab, public=False, logs=False, **fields):
        form, other_tab = open_form(visitor, page, action), open_form(visitor, page, action)
        route = self.app.url_map.bind("localhost").match(form.action.partition("?")[0], "POST")[0]
        self.tried.add(route)
        if not public:
            self.after_expiry(visitor, form, fields, route)
        if self.stranger:
            self.as_somebody_else(visitor, form, fields, route)

        first = shown(form.send(twin(visitor), **fields))
        after = stored(self.app)
        assert first[0] == 200, route
        assert NOTHING not in str(first), route
        # First as if the answer had been lost with its cookies, and then with them.
        for _ in range(2):
            answer = form.send(visitor, **fields)
            assert shown(answer) == first, route
        assert logs or stored(self.app) == after, route
        if second_tab != AGAIN:
            said = str(shown(other_tab.send(twin(visitor), **fields)))
            assert stored(self.app) == after, route
            assert second_tab == SAME or NOTHING in said, route
        return answer

    def after_expiry(self, visitor, form, fields, route):
        before, now = stored(self.app), self.clock.now
        self.clock.advance(minutes=8 * 60 + 1)
        for late in (twin(visitor), ScriptedPerson(self.app)):
            answer = form.send(late, **fields)
            assert (answer.request.path, NOTHING in text(answer)) == (visitor.sign_in_page, True), route
        assert stored(self.app) == before, route
        assert signed_in_as(visitor, late).request.path == form.page, route
        self.clock.now = now

    def as_somebody_else(self, visitor, form, fields, route):
        signed_in_as(self.stranger, shared := twin(visitor))
        before = stored(self.app)
        assert NOTHING in text(form.send(shared, **fields)), route
        assert stored(self.app) == before, route


def invited(app):
    [link] = on_study(app, invitations.issue, 1, "/join/main").values()
    return "/join/" + link.partition("/join/")[2]


def walk_a_participant(walk, app, clock):
    person, link = ScriptedPerson(app), invited(app)
    walk.stranger = with_code(ScriptedPerson(app).join(invited(app)))
    walk(person, link, second_tab=SAME, public=True, decision="decline")
    welcome = walk(person, link, second_tab=OUT_OF_DATE, public=True, decision="agree", choices="share")
    person.recovery_code = element(welcome, "recovery-code")
    person.id = logged(app, "consent")[-1]["participant"]
    with_code(person)
    walk(person, "/welcome", "/pair", second_tab=SAME)
    device = person.pair()
    device.upload(browse(clock, "a.com", "b.com"))
    on_study(app, run_now, "export", "test", profile="pseudonymous", purpose="A test")
    walk(person, "/me/visits", second_tab=SAME, text="a.com")
    walk(person, links(person.get("/me/visits"), "delete")[0], second_tab=AGAIN)
    preview = person.submit("/me/visits/delete", site="a.com")
    assert text(person.submit("/me/visits/delete", site="a.com")) == text(preview)
    walk.tried.add("dashboard.choose_deletion")
    walk(person, "/me/withdraw", "/me/pause", second_tab=SAME)
    walk(person, "/me/withdraw", "/me/resume", second_tab=OUT_OF_DATE)
    walk(person, "/me/consent", "/me/retract", second_tab=OUT_OF_DATE, choice="share")
    amend(app, retention={"browsing_months": 30})
    walk(person, "/me/amendment", second_tab=SAME, decision="decline")
    walk(person, "/me/amendment", second_tab=OUT_OF_DATE, decision="agree")
    walk(person, "/me/browsers", "/me/browsers/revoke", second_tab=SAME, device=device.id)
    renewed = walk(person, "/me/browsers", "/me/browsers/recovery-code", second_tab=OUT_OF_DATE)
    person.credentials["recovery_code"] = element(renewed, "recovery-code")
    walk(person, "/me", "/sign-out", second_tab=SAME, public=True)
    stranger, walk.stranger = walk.stranger, None
    walk(person, "/sign-in", second_tab=SAME, public=True, **person.credentials)
    walk.stranger = stranger
    walk(person, "/me/stop", second_tab=SAME)
    assert "Your browsing is erased" in text(walk(person, "/me/erase", second_tab=SAME))


def walk_the_settings(walk, staff, folder):
    settings, form = f"{CONSOLE}/settings", (folder / "consent.en.md").read_text(encoding="utf-8")
    change_study(folder, {"study": {"board": "[[Ethics board]]"}, "form": {"languages": ["en"]}})
    walk(staff, settings, second_tab=SAME, **{"study.board": "A board"})
    walk(staff, f"{settings}/install", second_tab=SAME, **{"install.chrome": "https://example.org/"})
    walk(staff, settings, f"{settings}/forms", second_tab=SAME, language="de")
    walk(staff, f"{settings}/forms/en", second_tab=SAME, text=f"{form}\nThank you.")
    walk(staff, f"{settings}/preview", second_tab=SAME, address="example.org")
    (folder / "consent.en.md").write_text("{{ unknown }}")
    walk(staff, f"{settings}/files", f"{settings}/files/restore", second_tab=OUT_OF_DATE)
    (folder / "consent.en.md").write_text("{{ unknown }}")
    walk(staff, f"{settings}/files", second_tab=SAME, **{"consent.en.md": form})


def walk_the_staff(walk, app, clock):
    new = {"new_password": PASSWORD, "repeated": PASSWORD}
    with app.app_context():
        setup = urlsplit(setup_url()).path
    walk.stranger, first = None, ScriptedPerson(app)
    walk(first, setup, second_tab=AGAIN, public=True, name="first", **new)
    first.sign_in_page, first.credentials = "/console/sign-in", {"name": "first", "password": PASSWORD}
    person = ScriptedPerson(app).join(invited(app), choices="share")
    person.pair().upload(browse(clock, "a.com"))
    with_password(app, "analyst", "analyst")
    staff, walk.stranger = (with_password(app, "administrator", name) for name in ("staff", "stranger"))
    people, jobs, requests = (f"{CONSOLE}/{page}" for page in ("participants", "jobs", "requests"))
    walk(staff, people, f"{people}/find", second_tab=SAME, id=person.id)
    walk(staff, people, f"{people}/list", second_tab=AGAIN)
    walk(staff, f"{people}/{person.id}", second_tab=AGAIN)
    recruiting = f"{CONSOLE}/recruiting"
    walk(staff, recruiting, f"{recruiting}/invitations", second_tab=AGAIN, count=3)
    walk(staff, recruiting, f"{recruiting}/invitations/cancel", second_tab=SAME)
    walk(staff, f"{CONSOLE}/payments", second_tab=OUT_OF_DATE)
    bonus_file = re.search(f'action="({CONSOLE}/payments/[^"]+)', staff.get(f"{CONSOLE}/payments").text)[1]
    walk(staff, f"{CONSOLE}/payments", bonus_file, second_tab=AGAIN)

    done = on_study(app, run_now, "export", "test", profile="pseudonymous", purpose="A test").id
    walk(staff, f"{jobs}/{done}", f"{jobs}/{done}/download", second_tab=AGAIN, logs=True)
    walk(staff, jobs, f"{jobs}/analyses", second_tab=SAME, kind="describe")
    walk(staff, jobs, f"{jobs}/exports", second_tab=SAME, profile="genres")
    waiting = next(job.id for job in on_study(app, queue.jobs_of) if job.under_way)
    walk(staff, f"{jobs}/{waiting}", f"{jobs}/{waiting}/discard", second_tab=OUT_OF_DATE)

    walk(staff, requests, second_tab=SAME, who=person.id)
    request = f"{requests}/{person.id}"
    walk(staff, request, second_tab=SAME, action="pause")
    walk(staff, request, second_tab=OUT_OF_DATE, action="resume")
    walk(staff, request, second_tab=OUT_OF_DATE, choice="share")
    walk(staff, request, second_tab=AGAIN, action="delete", site="a.com", confirmed="on")
    for action in ("stop", "erase"):
        walk(staff, request, second_tab=SAME, action=action, confirmed="on")
    entry = f"{CONSOLE}/register/{on_study(app, exports_of)[0].id}"
    walk(staff, entry, f"{entry}/notice", second_tab=SAME, state="sent")

    walk_the_settings(walk, staff, app.config["DEPLOYMENT"].studies_dir / "main")
    approval, today = f"{CONSOLE}/approval", as_date(clock.now)
    app.config["PACKET_WRITER"] = lambda study, out, actor: out.write_text(study.id)
    walk(staff, approval, f"{approval}/packet", second_tab=SAME)
    change_study(app.config["DEPLOYMENT"].studies_dir / "main", {"study": {"contact": "new@example.org"}})
    walk(staff, approval, f"{approval}/approve", second_tab=OUT_OF_DATE, protocol="P-2", on=today)
    walk(staff, approval, f"{approval}/activate", second_tab=OUT_OF_DATE)
    walk(staff, approval, f"{approval}/renew", second_tab=OUT_OF_DATE, on=today, expires="2199-01-01")

    walk(staff, f"{CONSOLE}/audit/receipt", second_tab=SAME, text="No receipt")
    team = f"{CONSOLE}/team"
    walk(staff, team, second_tab=OUT_OF_DATE, name="analyst", role=Role.AUDITOR)
    link = element(walk(staff, team, f"{team}/invitations", second_tab=AGAIN, role="auditor"), "invitation")
    for action in ("suspend", "resume", "close"):
        walk(staff, f"{CONSOLE}/state", second_tab=OUT_OF_DATE, action=action, understood="on")
    walk(staff, "/console/account", second_tab=AGAIN, change="password", password=PASSWORD, **new)
    walk(staff, "/console/account", "/console/sign-out", second_tab=SAME)
    walk(
        ScriptedPerson(app), link[link.index("/console") :], second_tab=AGAIN, public=True, name="new", **new
    )

    walk.stranger = None
    walk(first, "/console/extension", second_tab=AGAIN)
    walk(first, "/console/new-study", second_tab=SAME, name="second", template="experiment")
    with app.app_context():
        link = accounts.password_link(accounts.account_named("staff"))
    walk(staff, link[link.index("/console") :], second_tab=AGAIN, public=True, **new)
    codes = pyotp.TOTP(element(staff.get("/console/account"), "totp-secret"))
    proof = {"password": PASSWORD, "code": codes.at(clock.now // 1000)}
    walk(staff, "/console/account", second_tab=OUT_OF_DATE, change="enable", **proof)
    clock.advance(minutes=1)
    proof["code"] = codes.at(clock.now // 1000)
    entered = walk(
        ScriptedPerson(app), "/console/sign-in", second_tab=AGAIN, public=True, name="staff", **proof
    )
    assert entered.request.path == CONSOLE


@only_sqlite
@pytest.mark.study(recruiting={"mode": "invitation"}, payments={"amount": 10, "days": 5})
def test_every_form_is_safe_twice_from_a_stale_page_and_with_an_expired_sign_in(app, clock):
    walk = Walk(app, clock)
    walk_a_participant(walk, app, clock)
    walk_the_staff(walk, app, clock)
    posted = [rule for rule in app.url_map.iter_rules() if "POST" in rule.methods]
    assert walk.tried == {rule.endpoint for rule in posted if not rule.rule.startswith("/api/")}


@pytest.mark.study(recruiting={"mode": "panel"})
def test_a_repeat_is_known_by_the_forms_secret_and_never_by_the_panel_id(app):
    person, other, link = ScriptedPerson(app), ScriptedPerson(app), "/join/main?PROLIFIC_PID=abc123"
    form, others_form = open_form(person, link), open_form(other, link)
    before, code = twin(person), element(form.send(twin(person), decision="agree"), "recovery-code")
    assert code not in others_form.send(other, decision="agree").text
    others_form.hidden["stamp"] = form.hidden["stamp"]
    assert code not in others_form.send(other, decision="agree").text

    # The answer was lost, and they tick a box and agree again.
    assert element(form.send(person, decision="agree", choices="share"), "recovery-code") == code
    person.submit("/me", "/sign-out")
    assert code not in form.send(before, decision="agree").text
    with before.browser.session_transaction() as session:
        assert "recovery_code" not in session
    assert len(logged(app, "consent")) == 1


@only_sqlite
def test_pause_stop_and_erase_work_from_any_old_tab_and_resume_does_not(app, person):
    pause = open_form(person, "/me/withdraw", "/me/pause")
    stop, erase, erase_too = (open_form(person, f"/me/{page}") for page in ("stop", "erase", "erase"))
    pause.send(person)
    resume = open_form(person, "/me/withdraw", "/me/resume")
    resume.send(person)
    pause.send(person)
    assert re.match(f"{NOTHING}.*Recording is paused", text(resume.send(person)))
    assert "You have stopped" in text(stop.send(person))
    receipt = text(erase.send(person))
    assert text(erase_too.send(person)) == receipt
    assert [len(logged(app, kind)) for kind in ("pause", "resume", "stop", "erasure")] == [2, 1, 1, 1]


@only_sqlite
def test_a_stale_decline_says_that_it_recorded_nothing(app, person):
    amend(app, capture={"url_detail": "path"})
    decline = open_form(person, "/me/amendment")
    amend(app, retention={"browsing_months": 30})
    said = text(decline.send(person, decision="decline"))
    del decline.hidden["stamp"]
    assert text(decline.send(person, decision="decline")) == said
    assert (NOTHING in said, "Thank you" in said, logged(app, "reconsent_declined")) == (True, False, [])


@only_sqlite
def test_stopping_takes_a_confirmation(app, person):
    options = person.get("/me/withdraw")
    assert 'action="/me/stop"' not in options.text
    assert "cannot be undone" in text(person.get(links(options, "stop")[0]))
    assert logged(app, "stop") == []


@only_sqlite
def test_the_extensions_link_returns_to_the_unfinished_form_and_only_for_its_person(
    app, person, device, clock
):
    erase, other = open_form(person, "/me/erase"), join(app)
    clock.advance(minutes=61)
    erase.send(person)
    assert twin(person).submit("/sign-in", recovery_code=other.recovery_code).request.path == "/me"
    back = person.get("/enter/" + device.post("/sign-in-links").json["url"].partition("/enter/")[2])
    assert (back.request.path, "has not happened yet" in text(back)) == ("/me/erase", True)


@only_sqlite
def test_a_new_code_ends_another_browsers_unfinished_enrolment(app, person):
    elsewhere = ScriptedPerson(app)
    elsewhere.submit("/sign-in", recovery_code=person.recovery_code)
    elsewhere.submit("/me/browsers", "/me/browsers/recovery-code")
    person.get("/join/main")
    assert person.get("/me").request.path == "/sign-in"


@pytest.mark.parametrize("action", ["/sign-out", "/me/browsers/recovery-code"])
def test_signing_out_or_a_new_code_ends_other_sign_ins_and_no_pairing(app, person, device, action):
    elsewhere = ScriptedPerson(app)
    elsewhere.submit("/sign-in", recovery_code=person.recovery_code)
    copied, link = twin(person), device.post("/sign-in-links").json["url"]
    person.submit("/me/browsers", action)
    for browser in (elsewhere, copied):
        assert browser.get("/me").request.path == "/sign-in"
    assert elsewhere.get(link[link.index("/enter/") :]).request.path == "/sign-in"
    assert person.get("/me").request.path == ("/sign-in" if action == "/sign-out" else "/me")
    assert device.check_in().status_code == 200
