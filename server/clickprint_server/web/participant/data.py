"""What is held about a participant: downloads, stored events, recipients and browsers."""

from flask import abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from clickprint_consent.states import Status
from clickprint_server.core import clock
from clickprint_server.services.consent import log
from clickprint_server.services.devices.pairing import devices_of
from clickprint_server.services.devices.revocation import revoke
from clickprint_server.services.exports.register import recipients_of
from clickprint_server.services.participants import sign_ins
from clickprint_server.web.access import Permission, current_participant, requires, sign_in_participant
from clickprint_server.web.downloads import download
from clickprint_server.web.forms import form
from clickprint_server.web.languages import _
from clickprint_server.web.paging import requested_page
from clickprint_server.web.participant import gate, takeout, words
from clickprint_server.web.participant.dashboard import blueprint, own_history
from clickprint_server.web.participant.history import rows


@blueprint.get("/me/data")
@requires(Permission.PARTICIPANT)
def data() -> ResponseReturnValue:
    return render_template("dashboard/data.html", copies=recipients_of(current_participant()), words=words)


@blueprint.get("/me/data/stored")
@requires(Permission.PARTICIPANT)
def stored() -> ResponseReturnValue:
    events = own_history().events
    page = requested_page(len(events), 100)
    shown = list(rows(takeout.as_stored(events.newest_first(page.rows))))
    return render_template("dashboard/stored.html", found=len(events), page=page, shown=shown)


@blueprint.get("/me/data/visits.csv")
@requires(Permission.PARTICIPANT)
def visits_file() -> ResponseReturnValue:
    return download(takeout.csv_parts(takeout.visit_tables(own_history())), "visits.csv", "text/csv")


@blueprint.get("/me/data/events.csv")
@requires(Permission.PARTICIPANT)
def events_file() -> ResponseReturnValue:
    return download(takeout.csv_parts(takeout.event_tables(own_history())), "events.csv", "text/csv")


@blueprint.get("/me/data/everything.json")
@requires(Permission.PARTICIPANT)
def everything_file() -> ResponseReturnValue:
    content = takeout.everything(current_participant(), own_history())
    return download(content, "everything.json", "application/json")


@blueprint.get("/me/browsers")
@requires(Permission.PARTICIPANT)
def browsers() -> ResponseReturnValue:
    participant = current_participant()
    return render_template(
        "dashboard/browsers.html",
        devices=devices_of(participant),
        recording=participant.status(clock.now()) == Status.ACTIVE,
        recovery_code=session.get("recovery_code"),
    )


@blueprint.post("/me/browsers/revoke")
@requires(Permission.PARTICIPANT)
def revoke_browser() -> ResponseReturnValue:
    own = {device.id: device for device in devices_of(current_participant())}
    device = own.get(request.form["device"]) or abort(404)
    if device.token_hash:
        revoke(device, log.PARTICIPANT)
    flash(_("That browser is disconnected. The study accepts nothing more from it."))
    return redirect(url_for(".browsers"), 303)


@blueprint.post("/me/browsers/recovery-code")
@requires(Permission.PARTICIPANT)
@form(page="dashboard.browsers", state=lambda: current_participant().recovery_hash)
def renew_recovery_code() -> ResponseReturnValue:
    participant = current_participant()
    code = sign_ins.renew_recovery_code(participant)
    sign_in_participant(participant)
    gate.remember_enrolment(participant)
    session["recovery_code"] = code
    return redirect(url_for(".browsers", _anchor="recovery"), 303)
