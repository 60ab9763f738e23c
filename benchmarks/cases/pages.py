"""Every page, as the first request for it in a worker that has served others, so that no cache helps."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa
from flask import Flask

from clickprint_consent.starters import change_study
from clickprint_server.core import clock
from clickprint_server.core.settings import Deployment
from clickprint_server.operations.packet.document import write_packet
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.jobs.running import run_now
from clickprint_server.services.monitoring import coverage
from clickprint_server.services.participants import codes
from clickprint_server.services.participants.enrolment import by_id
from clickprint_server.services.staff import accounts, administrators
from clickprint_server.services.studies import lifecycle
from clickprint_server.services.studies.versions import offered_version, pick_study, sync_studies
from clickprint_server.services.surveys.schedule import offers
from clickprint_server.services.withdrawal import erasure
from clickprint_server.storage import database
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.exports import Export
from clickprint_server.storage.tables.jobs import Job
from clickprint_server.storage.tables.staff import Account, Role
from clickprint_server.web.access import CONSOLE
from clickprint_server.web.app import create_app
from clickprint_server.web.links import debriefing_path, receipt_path, survey_path
from tests.rig.filling import Enrolled
from tests.rig.studies import activate_study

from .timing import Case, Work

_TOKEN = "a-token-for-the-benchmarks-metrics"
_SURVEY = {"name": "once", "title": "A survey", "url": "https://survey.example/form", "open_days": 365}
_EXPORT = {"profile": "deidentified", "purpose": "", "recipient": None, "group": None, "rehearsal": False}


def cases(scratch: Path, people: list[Enrolled]) -> Iterator[Case]:
    """A page that answers with anything but 200, such as a redirection, says so."""
    app = create_app(Deployment.open(scratch / "study", metrics_token=_TOKEN))

    app.config["PACKET_WRITER"] = write_packet

    def in_app(work: Work) -> None:
        with app.app_context():
            work()

    background: dict[str, Work] = {
        "counting all batches for monitoring": coverage.catch_up,
        "a description, from the console": lambda: run_now(pick_study(None), "describe", "benchmark"),
        "an export, from the console": lambda: run_now(pick_study(None), "export", "benchmark", **_EXPORT),
    }
    for name, work in background.items():
        yield Case(f"({name})", partial(partial, in_app, work))

    for name in app.jinja_env.list_templates(["html"]):
        app.jinja_env.get_template(name)
    _signed_in(app, people[-2]).get("/me")
    person = _signed_in(app, people[-1])
    with app.app_context():
        account = accounts.create_account("timing")
        accounts.set_role(account, pick_study(None), Role.ADMINISTRATOR, "benchmark")
        administrators.appoint(account, "benchmark")
        staff, values = (account.id, account.session_salt, clock.now()), _values(person)
    with person.browser.session_transaction() as session:
        session["account"] = staff
    values["selection"] = person.submit("/me/visits/delete", site="google.com").request.path.rpartition("/")[
        2
    ]
    with app.app_context():
        database.close()

    def fetch(path: str) -> str | None:
        response = person.browser.get(path, headers={"Authorization": f"Bearer {_TOKEN}"}, buffered=True)
        assert response.status_code < 500, response.status
        return None if response.status_code == 200 else f"answers {response.status_code}"

    def issued(issue: Callable[[], str]) -> Work:
        with app.app_context():
            return partial(fetch, urlsplit(issue()).path)

    def submit(path: str, action: str | None = None, **form: str) -> None:
        assert person.submit(path, action, **form).status_code == 200

    staged = _staged(
        scratch / "study" / "studies" / "main", person.id, people[0].participant, values["export_id"]
    )
    for rule in sorted(app.url_map.iter_rules(), key=str):
        if "GET" in (rule.methods or ()) and rule.rule.replace(CONSOLE, "STUDY") not in staged:
            given = {name: values.get(name) or "none" for name in rule.arguments}
            given |= {"code": "en"} if rule.endpoint == "settings.consent_form" else {}
            path = app.url_map.bind("localhost").build(rule.endpoint, given)
            yield Case(rule.rule.replace(CONSOLE, "STUDY"), partial(partial, fetch, path))
    yield Case("POST /me/visits/delete", lambda: partial(submit, "/me/visits/delete", site="google.com"))
    approval = "/console/studies/main/approval"
    yield Case("POST STUDY/approval/packet", lambda: partial(submit, approval, f"{approval}/packet"))
    yield Case("POST /console/extension", lambda: partial(submit, "/console/extension"))
    yield from (Case(rule, partial(issued, issue)) for rule, issue in staged.items())
    yield Case("POST /me/erase", lambda: partial(submit, "/me/erase"))


def _staged(folder: Path, reader: str, leaver: str, export: str) -> dict[str, Callable[[], str]]:
    """The pages that exist only once something has happened. Each function makes it happen, in this order."""

    def staff() -> Account:
        return accounts.account_named("timing") or accounts.create_account("timing")

    def erased() -> str:
        erasure.erase(by_id(leaver), "benchmark")
        return receipt_path(leaver)

    def amended() -> str:
        change_study(folder, {"capture": {"titles": True}})
        sync_studies()
        activate_study()
        return "/me/amendment"

    def surveyed() -> str:
        change_study(folder, {"surveys": [_SURVEY]})
        sync_studies()
        return survey_path(offers(by_id(reader))[0])

    def closed() -> str:
        lifecycle.close(pick_study(None), "benchmark")
        return debriefing_path(by_id(reader)) or ""

    return {
        "/console/password/<token>": lambda: accounts.password_link(staff()),
        "/console/join/<token>": lambda: accounts.invitation_link(staff(), pick_study(None), Role.ANALYST),
        "/erased/<signed>": erased,
        "STUDY/register/<export_id>/notice": lambda: f"/console/studies/main/register/{export}/notice",
        "/survey/<signed>/<name>": surveyed,
        "/me/amendment": amended,
        "/debriefing/<signed>": closed,
    }


def _signed_in(app: Flask, enrolled: Enrolled) -> ScriptedPerson:
    person = ScriptedPerson(app)
    person.id, person.recovery_code = enrolled.participant, enrolled.recovery_code
    return person.sign_in()


def _values(person: ScriptedPerson) -> dict[str, Any]:
    return {
        "study_id": "main",
        "slug": "main",
        "participant_id": person.id,
        "digest": offered_version(pick_study(None)).policy_digest,
        "export_id": db.session.scalar(sa.select(Export.id).limit(1)),
        "job_id": db.session.scalar(sa.select(Job.id).filter_by(kind="describe")),
        "code": codes.issue(by_id(person.id), codes.Use.SIGN_IN, lifetime=10**8),
        "number": 1,
        "browser": "chrome",
        "section": "capture",
        "filename": "site.css",
    }
