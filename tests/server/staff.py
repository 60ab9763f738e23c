"""Signed-in staff, for tests of the console."""

from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.consent import log
from clickprint_server.services.staff import accounts, administrators
from clickprint_server.services.studies.versions import pick_study
from clickprint_server.storage.tables.staff import Role

CONSOLE = "/console/studies/main"


def staff_member(app, role, *, study="main", name=None):
    """A browser that is signed in with this role. It skips the password, whose hash is slow on purpose."""
    name = name or f"{role} of {study}"
    with app.app_context():
        account = accounts.account_named(name) or accounts.create_account(name)
        accounts.set_role(account, pick_study(study), Role(role), "test")
    return _signed_in(app, name)


def _signed_in(app, name):
    member = ScriptedPerson(app)
    with app.app_context():
        account = accounts.account_named(name)
        signed_in = (account.id, account.session_salt, app.config["CLOCK"]())
    with member.browser.session_transaction() as session:
        session["account"] = signed_in
    return member


def log_bodies(app, kind):
    """The consent log's entries of one kind, oldest first."""
    with app.app_context():
        return [entry.body for entry in log.entries("main") if entry.body["kind"] == kind]


def deployment_administrator(app, *, name="the deployment's administrator"):
    """A signed-in browser of somebody who has no role in any study."""
    with app.app_context():
        administrators.appoint(accounts.account_named(name) or accounts.create_account(name), "test")
    return _signed_in(app, name)
