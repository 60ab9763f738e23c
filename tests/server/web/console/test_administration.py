"""The first account, the deployment's administrator, and new studies."""

from urllib.parse import urlsplit

import pytest

from clickprint_consent.starters import TEMPLATES
from clickprint_server.operations.creation import create_deployment
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.consent import log
from clickprint_server.services.staff import accounts
from clickprint_server.services.studies.versions import all_studies, pick_study
from clickprint_server.storage.database import writing
from clickprint_server.web.links import setup_url
from tests.server.staff import CONSOLE, deployment_administrator, log_bodies, staff_member
from tests.server.web.reading import text
from tests.studies import only_sqlite

NEW = "/console/new-study"
ACCOUNT = {"name": "First", "new_password": "a long enough password", "repeated": "a long enough password"}


def setup_link(app):
    with app.app_context():
        return urlsplit(setup_url()).path


def study_ids(app):
    with app.app_context():
        return [study.id for study in all_studies()]


@pytest.fixture
def fresh(tmp_path, start_app):
    """As `clickprint init` leaves it."""
    return start_app(create_deployment(tmp_path / "fresh").root)


def test_the_first_account_administers_the_deployment_and_its_studies(app):
    first, link, other_link = ScriptedPerson(app), setup_link(app), setup_link(app)
    assert "New study" in text(first.submit(link, **ACCOUNT))
    assert [first.get(page).status_code for page in (NEW, f"{CONSOLE}/team")] == [200, 200]
    roles = [(body["actor"], body["role"]) for body in log_bodies(app, "role_change")]
    assert roles == [("staff:first", "administrator of the deployment"), ("staff:first", "administrator")]
    for used in (link, other_link):
        assert ScriptedPerson(app).submit("/sign-in", used, **ACCOUNT | {"name": "Next"}).status_code == 410


@only_sqlite
def test_the_link_ends_with_any_account_and_after_a_week_and_cannot_be_made_up(app, clock):
    visitor, link = ScriptedPerson(app), setup_link(app)
    assert visitor.get(link).status_code == 200
    assert visitor.get(link[:-4]).status_code == 410
    clock.advance(days=8)
    assert "too old" in text(visitor.get(link))
    staff_member(app, "analyst")
    assert "is used" in text(visitor.get(setup_link(app)))


@only_sqlite
def test_a_mistyped_password_leaves_the_link_usable(app):
    visitor, link = ScriptedPerson(app), setup_link(app)
    assert "differ" in text(visitor.submit(link, **ACCOUNT | {"repeated": "another long password"}))
    assert visitor.submit(link, **ACCOUNT).request.path == "/console"


@pytest.mark.parametrize("template", [*TEMPLATES, ""])
@only_sqlite
def test_whoever_creates_a_study_administers_it_and_no_other(app, template):
    creator = deployment_administrator(app, name="creator")
    assert creator.submit(NEW, name=" Second ", template=template).status_code == 200
    assert creator.get("/console/studies/second/team").status_code == 200
    assert creator.get(CONSOLE).status_code == 404
    with app.app_context():
        entries = [(entry.body["kind"], entry.body["actor"]) for entry in log.entries("second")]
    assert entries == [("study_created", "staff:creator"), ("role_change", "staff:creator")]


@only_sqlite
@pytest.mark.parametrize(
    ("name", "template"), [("main", "experiment"), ("../up", ""), ("größe", ""), ("", ""), ("next", "other")]
)
def test_a_name_that_is_taken_or_unusable_changes_nothing(app, folder, name, template):
    before = (folder / "studies/main/study.toml").read_bytes()
    answer = deployment_administrator(app).submit(NEW, name=name, template=template)
    assert (answer.status_code, f'value="{name}"' in answer.text) == (400, True)
    assert [path.name for path in (folder / "studies").iterdir()] == study_ids(app) == ["main"]
    assert (folder / "studies/main/study.toml").read_bytes() == before


@only_sqlite
def test_a_template_takes_the_place_of_the_blank_study_only_while_that_is_untouched(fresh):
    first = ScriptedPerson(fresh)
    assert first.submit(setup_link(fresh), **ACCOUNT).request.path == NEW
    assert first.submit(NEW, name="main", template="").status_code == 200
    assert first.submit(NEW, name="main", template="experiment").status_code == 200
    assert first.submit(NEW, name="main", template="news-diet").status_code == 400
    with fresh.app_context():
        assert len(pick_study(None).settings["arms"]) == 2


@only_sqlite
def test_the_command_appoints_and_removes_at_once(app, folder, cli):
    member = staff_member(app, "administrator", name="member")
    assert member.get(NEW).status_code == 403
    assert "administrators: member" in cli("staff", "appoint", "member", "--dir", folder).out
    assert member.get(NEW).status_code == 200
    assert "none" in cli("staff", "appoint", "member", "--remove", "--dir", folder).out
    assert member.get(NEW).status_code == 403
    assert "/console/password/" in cli("staff", "appoint", "newcomer", "--dir", folder).out


@only_sqlite
def test_the_demos_link_never_signs_in_an_administrator_of_the_deployment(app):
    with app.app_context():
        with writing():
            pick_study("main").simulated = True
        link = urlsplit(accounts.demo_link(pick_study("main"), "guest", "analyst")).path
    assert ScriptedPerson(app).get(link).status_code == 200
    deployment_administrator(app, name="guest")
    assert ScriptedPerson(app).get(link).status_code == 403
