"""The register's pages. Auditors see ids and analysts see pseudonyms; no page sets one beside the other."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_server.services.exports import notices, register, settings
from clickprint_server.storage.tables.exports import Export, NoticeState
from clickprint_server.web.access import (
    CONSOLE,
    Permission,
    can,
    current_study,
    in_study,
    requires,
    staff_actor,
)
from clickprint_server.web.downloads import download

blueprint = Blueprint("exports", __name__)


@blueprint.get(f"{CONSOLE}/register")
@requires(Permission.AUDIT, Permission.ANALYSE)
def overview() -> ResponseReturnValue:
    rows = [(export, notices.state_of(export)) for export in register.exports_of(current_study())]
    spent, budget = register.epsilon_spent(current_study()), settings.budget(current_study())
    return render_template("exports/overview.html", rows=rows, spent=spent, budget=budget)


@blueprint.get(f"{CONSOLE}/register/<export_id>")
@requires(Permission.AUDIT, Permission.ANALYSE)
def entry(export_id: str) -> ResponseReturnValue:
    export = in_study(Export, export_id)
    return render_template(
        "exports/entry.html",
        export=export,
        state=notices.state_of(export),
        reference=notices.reference(export),
        inclusions=register.inclusions_of(export.id) if can("AUDIT") else None,
    )


@blueprint.get(f"{CONSOLE}/register/<export_id>/notice")
@requires(Permission.ANALYSE)
def notice(export_id: str) -> ResponseReturnValue:
    export = in_study(Export, export_id)
    name, content = notices.file_of(export) if export.notices else abort(404)
    return download(content, name, "application/json")


@blueprint.post(f"{CONSOLE}/register/<export_id>/notice")
@requires(Permission.ANALYSE)
def mark(export_id: str) -> ResponseReturnValue:
    export = in_study(Export, export_id)
    reference, state = request.form["reference"].strip().lower(), request.form["state"]
    if state not in (NoticeState.SENT, NoticeState.CONFIRMED) or not reference.startswith(f"{export.id}."):
        abort(400)
    flash(f"Notice {reference} is {notices.mark(reference, NoticeState(state), staff_actor())}.")
    return redirect(url_for(".entry", export_id=export.id), 303)
