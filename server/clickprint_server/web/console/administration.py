"""The deployment's administrator: the first account, and new studies."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_consent.starters import TEMPLATES
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.staff import accounts, administrators
from clickprint_server.services.studies import creation
from clickprint_server.storage.database import writing
from clickprint_server.storage.tables.staff import Role
from clickprint_server.web import links
from clickprint_server.web.access import Permission, current_account, requires, sign_in_account, staff_actor
from clickprint_server.web.console.staff import new_password
from clickprint_server.web.forms import form

blueprint = Blueprint("administration", __name__, url_prefix="/console")


@blueprint.route("/setup/<token>", methods=["GET", "POST"])
@requires(Permission.PUBLIC)
@form(signs_in=True)
def first_account(token: str) -> ResponseReturnValue:
    if administrators.has_accounts():
        abort(410, "This link is used. Sign in to the console instead.")
    if not links.is_setup_token(token):
        abort(410, "This link is incomplete or too old. The collector prints a new one each time it starts.")
    if request.method != "POST":
        return render_template("administration/first_account.html")
    sign_in_account(administrators.create_first(request.form["name"], new_password()))
    return redirect(url_for(".new_study" if creation.unused_starter() else "staff.studies"), 303)


@blueprint.route("/new-study", methods=["GET", "POST"])
@requires(Permission.ADMINISTER)
def new_study() -> ResponseReturnValue:
    if request.method == "POST":
        try:
            return _create(request.form["name"].strip().lower(), request.form["template"] or None)
        except RefusedError as refusal:
            flash(str(refusal), "error")
    page = render_template(
        "administration/new_study.html", templates=TEMPLATES, starter=creation.unused_starter()
    )
    return page, 400 if request.method == "POST" else 200


def _create(slug: str, template: str | None) -> ResponseReturnValue:
    with writing():
        study = creation.create_study(slug, staff_actor(), template, over_starter=True)
        accounts.set_role(current_account(), study, Role.ADMINISTRATOR, staff_actor())
    flash("The study is created. Fill in what only you can know.")
    return redirect(url_for("settings.overview", study_id=study.id), 303)
