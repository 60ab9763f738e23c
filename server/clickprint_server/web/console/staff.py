"""Signing in to the console, one's own account, and a study's team."""

import segno
from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from clickprint_server.core.errors import RefusedError
from clickprint_server.services.staff import accounts, credentials
from clickprint_server.storage.database import writing
from clickprint_server.storage.tables.staff import Account, LinkUse, Role, StaffLink
from clickprint_server.web import limits
from clickprint_server.web.access import (
    CONSOLE,
    Permission,
    current_account,
    current_study,
    page_after_sign_in,
    requires,
    sign_in_account,
    signed_in_account,
    staff_actor,
)
from clickprint_server.web.forms import form

blueprint = Blueprint("staff", __name__)


@blueprint.route("/console/sign-in", methods=["GET", "POST"])
@requires(Permission.PUBLIC)
@form(signs_in=True)
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        if found := _authenticate(request.form["name"]):
            return _enter(found)
        flash("The name, the password or the code is not right.", "error")
    return render_template("staff/sign_in.html")


@blueprint.post("/console/sign-out")
@requires(Permission.STAFF)
def sign_out() -> ResponseReturnValue:
    credentials.sign_out_everywhere(current_account())
    del session["account"]
    return redirect(url_for(".sign_in"), 303)


@blueprint.route("/console/password/<token>", methods=["GET", "POST"])
@requires(Permission.PUBLIC)
@form(signs_in=True)
def choose_password(token: str) -> ResponseReturnValue:
    owner = _link(token, LinkUse.PASSWORD).account
    if request.method != "POST":
        return render_template("staff/password.html", owner=owner)
    password_hash = new_password()
    with writing():
        accounts.use_link(token, LinkUse.PASSWORD)
        credentials.set_password(owner, password_hash)
    # The link alone must not get past the second step.
    return redirect(url_for(".sign_in"), 303) if owner.totp_sealed else _enter(owner)


@blueprint.route("/console/join/<token>", methods=["GET", "POST"])
@requires(Permission.PUBLIC)
@form(state=lambda token: signed_in_account() is None)
def join(token: str) -> ResponseReturnValue:
    invitation, existing = _link(token, LinkUse.INVITATION), signed_in_account()
    if request.method != "POST":
        return render_template("staff/join.html", invitation=invitation, account=existing)
    password_hash = None if existing else new_password()
    with writing():
        member = existing or accounts.create_account(request.form["name"])
        if password_hash:
            credentials.set_password(member, password_hash)
        accounts.accept_invitation(token, member)
    return _enter(member)


@blueprint.get("/console/demo/<token>")
@requires(Permission.PUBLIC)
def enter_demo(token: str) -> ResponseReturnValue:
    guest = _link(token, LinkUse.DEMO).account
    if guest.administers or not all(membership.study.simulated for membership in guest.memberships):
        abort(403, "This account has a role beyond the demonstration, so it signs in with a password.")
    return _enter(guest)


@blueprint.get("/console")
@requires(Permission.STAFF)
def studies() -> ResponseReturnValue:
    memberships = current_account().memberships
    if len(memberships) == 1 and not current_account().administers:
        return redirect(url_for("monitoring.overview", study_id=memberships[0].study_id))
    return render_template("staff/studies.html", memberships=memberships)


@blueprint.get("/console/account")
@requires(Permission.STAFF)
def account() -> ResponseReturnValue:
    if current_account().totp_sealed:
        return render_template("staff/account.html")
    secret = session.setdefault("totp_secret", credentials.new_totp_secret())
    square = segno.make(credentials.totp_address(current_account(), secret))
    return render_template("staff/account.html", secret=secret, square=square.svg_data_uri(light="#fff"))


@blueprint.post("/console/account")
@requires(Permission.STAFF)
@form(page="staff.account", state=lambda: current_account().totp_sealed is None)
def change_account() -> ResponseReturnValue:
    own, change = current_account(), request.form["change"]
    if not _authenticate(own.name):
        raise RefusedError("Your current password or code is not right.")
    if change == "password":
        credentials.set_password(own, new_password())
    elif change == "enable":
        credentials.enable_totp(own, session.get("totp_secret") or abort(400), request.form["code"])
        del session["totp_secret"]
    elif change == "disable":
        credentials.disable_totp(own)
    sign_in_account(own)
    flash("Your account is changed.")
    return redirect(url_for(".account"), 303)


@blueprint.get(f"{CONSOLE}/team")
@requires(Permission.MANAGE)
def team() -> ResponseReturnValue:
    return render_template(
        "staff/team.html",
        team=accounts.team_of(current_study()),
        invitations=accounts.open_invitations(current_study()),
        roles=list(Role),
        link=session.pop("staff_invitation", None),
    )


@blueprint.post(f"{CONSOLE}/team/invitations")
@requires(Permission.MANAGE)
def invite() -> ResponseReturnValue:
    if "cancel" in request.form:
        accounts.cancel_invitation(current_study(), request.form["cancel"])
    else:
        session["staff_invitation"] = accounts.invitation_link(current_account(), current_study(), _role())
    return redirect(url_for(".team"), 303)


def _roles() -> dict[str, str]:
    return {member.account.name: member.role for member in accounts.team_of(current_study())}


@blueprint.post(f"{CONSOLE}/team")
@requires(Permission.MANAGE)
@form(page="staff.team", by="name", state=_roles)
def change_role() -> ResponseReturnValue:
    with writing():
        members = {member.account.name: member.account for member in accounts.team_of(current_study())}
        member = members.get(request.form["name"]) or abort(404)
        if member is current_account():
            raise RefusedError("Another administrator must change your role, so that a study always has one.")
        accounts.set_role(
            member, current_study(), None if "remove" in request.form else _role(), staff_actor()
        )
    flash(f"The role of {member.name} is changed.")
    return redirect(url_for(".team"), 303)


def _authenticate(name: str) -> Account | None:
    subject = accounts.normal_name(name)
    limits.attempt(limits.SIGN_IN, subject)
    found = credentials.authenticate(name, request.form["password"], request.form.get("code", ""))
    if found:
        limits.forgive(limits.SIGN_IN, subject, whose=found.name)
    return found


def _enter(member: Account) -> ResponseReturnValue:
    session.pop("totp_secret", None)
    sign_in_account(member)
    return redirect(page_after_sign_in(), 303)


def _link(token: str, use: LinkUse) -> StaffLink:
    return accounts.find_link(token, use) or abort(410, "This link is used or too old. Ask for a new one.")


def new_password() -> str:
    if request.form["new_password"] != request.form["repeated"]:
        raise RefusedError("The two passwords differ; type them again.")
    return credentials.hash_password(request.form["new_password"])


def _role() -> Role:
    return Role(request.form["role"]) if request.form["role"] in list(Role) else abort(400)
