"""Recruiting in the console."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_server.services.recruiting import admission, invitations
from clickprint_server.web.access import CONSOLE, Permission, current_study, requires
from clickprint_server.web.downloads import csv_download
from clickprint_server.web.forms import form
from clickprint_server.web.links import join_url

blueprint = Blueprint("recruiting", __name__)


@blueprint.get(f"{CONSOLE}/recruiting")
@requires(Permission.COORDINATE)
def overview() -> ResponseReturnValue:
    study = current_study()
    return render_template(
        "recruiting/overview.html",
        rules=study.settings["recruiting"],
        rehearsal=admission.in_rehearsal(study),
        link=join_url(study),
        taken=admission.places_taken(study),
        unused=invitations.unused(study),
        most=invitations.MOST_AT_ONCE,
    )


@blueprint.post(f"{CONSOLE}/recruiting/invitations")
@requires(Permission.COORDINATE)
def invite() -> ResponseReturnValue:
    links = invitations.issue(
        current_study(), request.form.get("count", 0, type=int), join_url(current_study())
    )
    columns = {"invitation": list(links), "link": list(links.values())}
    return csv_download(columns, f"{current_study().id}-invitations.csv")


@blueprint.post(f"{CONSOLE}/recruiting/invitations/cancel")
@requires(Permission.COORDINATE)
@form(page="recruiting.overview", state=lambda: invitations.issued(current_study()))
def cancel() -> ResponseReturnValue:
    invitations.cancel_unused(current_study())
    flash("The unused invitations no longer work.")
    return redirect(url_for(".overview"), 303)
