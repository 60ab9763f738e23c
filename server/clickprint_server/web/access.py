"""Who may use a route. Every route declares a permission, and one that does not is refused."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar

import sqlalchemy as sa
from flask import abort, current_app, flash, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from clickprint_consent.states import Status
from clickprint_server.core import clock
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.staff import Account, Membership, Role
from clickprint_server.storage.tables.studies import Study
from clickprint_server.web.languages import _, in_console
from clickprint_server.web.paging import this_page

SIGN_IN_LASTS = 60 * clock.MINUTE
STAFF_SIGN_IN_LASTS = 8 * 60 * clock.MINUTE

CONSOLE = "/console/studies/<study_id>"
"""The start of a staff route within one study. The view gets the study from `current_study`."""

View = TypeVar("View", bound=Callable[..., Any])
Row = TypeVar("Row")


class Permission(Enum):
    PUBLIC = auto()
    DEVICE = auto()
    """A device's token, which the service checks inside its transaction."""
    PARTICIPANT = auto()
    STAFF = auto()
    """Any signed-in account, outside a study."""
    ADMINISTER = auto()
    """The deployment's administrator, outside a study. The rest come with a role in the route's study."""
    OVERVIEW = auto()
    """Counts, with neither ids nor browsing."""
    COORDINATE = auto()
    """Ids, progress and payments."""
    ANALYSE = auto()
    """Exports and analyses, under pseudonyms."""
    AUDIT = auto()
    MANAGE = auto()
    """The study's settings, approvals and team, and closing it."""


GRANTED = {
    Role.ADMINISTRATOR: {
        Permission.OVERVIEW,
        Permission.COORDINATE,
        Permission.ANALYSE,
        Permission.AUDIT,
        Permission.MANAGE,
    },
    Role.COORDINATOR: {Permission.OVERVIEW, Permission.COORDINATE},
    Role.ANALYST: {Permission.OVERVIEW, Permission.ANALYSE},
    Role.AUDITOR: {Permission.OVERVIEW, Permission.AUDIT},
}


def requires(*permissions: Permission) -> Callable[[View], View]:
    """Declare who may use a view. Of several permissions within a study, any one will do."""

    def declare(view: View) -> View:
        view.permissions = frozenset(permissions)  # type: ignore[attr-defined]
        return view

    return declare


def permissions_of(endpoint: str) -> frozenset[Permission]:
    return getattr(current_app.view_functions[endpoint], "permissions", frozenset())


def needs_sign_in() -> bool:
    return bool(
        request.endpoint and permissions_of(request.endpoint) - {Permission.PUBLIC, Permission.DEVICE}
    )


def enforce(form_page: str | None = None, drawn_for: str = "") -> ResponseReturnValue | None:
    """Refuse a visitor who may not use this route. One whose form is refused returns to its page later."""
    if request.endpoint in (None, "static"):
        return None
    needed = permissions_of(str(request.endpoint))
    if not needed:
        abort(403)
    if not needs_sign_in():
        return None
    if Permission.PARTICIPANT in needed:
        g.participant = signed_in_participant()
        return None if g.participant else _to_sign_in("dashboard.sign_in", form_page, drawn_for)
    g.account = signed_in_account()
    if g.account is None:
        return _to_sign_in("staff.sign_in", form_page, drawn_for)
    if Permission.ADMINISTER in needed and not g.account.administers:
        abort(403)
    if not needed & {Permission.STAFF, Permission.ADMINISTER}:
        _enter_study(needed)
    return None


def _to_sign_in(endpoint: str, form_page: str | None, drawn_for: str) -> ResponseReturnValue:
    was_form, person = request.method == "POST", drawn_for or cookie_person()
    if was_form:
        flash(
            _("Nothing was changed, because your sign-in had ended. Sign in, and then do it again."), "error"
        )
    page = form_page if was_form else this_page()
    path = (page or "").partition("?")[0]
    is_page = "." not in path and not path.startswith("/pair/")  # and not a download, or a pairing
    if person and is_page and page not in (None, home(), url_for(endpoint)):
        session["return_to"] = (page, person, was_form, clock.now())
    # The empty fragment keeps a pairing code from following the redirect.
    return redirect(url_for(endpoint, _anchor=None if in_console() else ""))


def home() -> str:
    return url_for("staff.studies" if in_console() else "dashboard.overview")


def page_after_sign_in() -> str:
    """Where the person who has just signed in was when their last sign-in ended, or else their start page."""
    page, person, was_form, since = session.pop("return_to", ("", "", False, 0))
    if person != cookie_person() or not clock.is_within(since, SIGN_IN_LASTS):
        return home()
    if was_form:
        flash(_("You are signed in again. What you asked for has not happened yet."), "warn")
    return str(page)


def cookie_person() -> str:
    """The id of whoever last signed in to this part of the site, even if that sign-in has ended."""
    return str(session.get("account" if in_console() else "participant", [""])[0])


def is_signed_in() -> bool:
    return bool(signed_in_account() if in_console() else signed_in_participant())


def _enter_study(needed: frozenset[Permission]) -> None:
    study_id = (request.view_args or {}).pop("study_id", "")
    # To its outsiders, a study does not exist.
    membership = db.session.get(Membership, (g.account.id, study_id)) or abort(404)
    g.study, g.role = membership.study, Role(membership.role)
    if not needed & GRANTED[g.role]:
        abort(403)


def can(permission: str) -> bool:
    """Whether the role of the staff member on this page has the permission of that name."""
    return "role" in g and Permission[permission] in GRANTED[g.role]


def sign_in_participant(participant: Participant) -> None:
    if cookie_participant() is not participant:
        session.pop("recovery_code", None)
    session["participant"] = (participant.id, clock.now())
    session["participant_salt"] = participant.session_salt


def forget_participant() -> None:
    """Take all that is theirs out of this browser's session."""
    for name in ("participant", "participant_salt", "recovery_code", "return_to", "ticket"):
        session.pop(name, None)


def cookie_participant() -> Participant | None:
    """The participant of this browser's sign-in, however old, unless that was ended on purpose."""
    participant = db.session.get(Participant, session.get("participant", [""])[0])
    if participant is None or participant.own_status == Status.ERASED:
        return None
    return participant if participant.session_salt == session.get("participant_salt") else None


def signed_in_participant() -> Participant | None:
    is_recent = clock.is_within(session.get("participant", ("", 0))[1], SIGN_IN_LASTS)
    participant = cookie_participant() if is_recent else None
    if participant is None:
        session.pop("recovery_code", None)
    return participant


def sign_in_account(account: Account) -> None:
    session["account"] = (account.id, account.session_salt, clock.now())


def signed_in_account() -> Account | None:
    account_id, salt, since = session.get("account", (0, "", 0))
    if not clock.is_within(since, STAFF_SIGN_IN_LASTS):
        return None
    account = db.session.get(Account, account_id)
    return account if account and account.session_salt == salt else None


def current_participant() -> Participant:
    participant: Participant = g.participant
    return participant


def current_account() -> Account:
    account: Account = g.account
    return account


def current_study() -> Study:
    study: Study = g.study
    return study


def staff_actor() -> str:
    """Who the consent log names for an action taken in the console."""
    return current_account().actor


def in_study(table: type[Row], row_id: str) -> Row:
    """The row with this id, if it belongs to the study of this page."""
    return db.session.scalar(sa.select(table).filter_by(id=row_id, study_id=current_study().id)) or abort(404)
