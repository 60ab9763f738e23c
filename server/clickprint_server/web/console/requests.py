"""Carrying out a participant's request in the console."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_server.core import clock
from clickprint_server.services.withdrawal import choices, deletion, erasure, requests
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.web.access import CONSOLE, Permission, current_study, in_study, requires, staff_actor
from clickprint_server.web.forms import form
from clickprint_server.web.links import receipt_url
from clickprint_server.web.participant.withdrawal import pause_state

blueprint = Blueprint("requests", __name__)


def _request_states(participant_id: str) -> dict[str, object]:
    person = in_study(Participant, participant_id)
    return {"resume": pause_state(person), "": choices.standing_choices(person)}


@blueprint.route(f"{CONSOLE}/requests", methods=["GET", "POST"])
@requires(Permission.COORDINATE)
def find() -> ResponseReturnValue:
    if request.method == "GET":
        return render_template("withdrawal/find.html")
    found = requests.find(current_study(), request.form["who"], staff_actor())
    return redirect(url_for(".assist", participant_id=found.id), 303)


@blueprint.get(f"{CONSOLE}/requests/<participant_id>")
@requires(Permission.COORDINATE)
def assist(participant_id: str) -> ResponseReturnValue:
    person = in_study(Participant, participant_id)
    return render_template(
        "withdrawal/assist.html",
        person=person,
        status=person.status(clock.now()),
        choices=choices.standing_choices(person),
        receipt_url=receipt_url(person.id),
    )


@blueprint.post(f"{CONSOLE}/requests/<participant_id>")
@requires(Permission.COORDINATE)
@form(page="requests.assist", by="action", state=_request_states, repeatable=("pause", "stop", "erase"))
def carry_out(participant_id: str) -> ResponseReturnValue:
    person, actor, sent = in_study(Participant, participant_id), staff_actor(), request.form
    if "choice" in sent:
        choices.retract(person, sent["choice"], actor)
    elif sent["action"] in ("delete", "stop", "erase") and "confirmed" not in sent:
        abort(400, "Tick the box to confirm that the participant asked for this.")
    elif sent["action"] == "delete":
        selected = {name: sent.get(name, "") for name in ("site", "start", "end")}
        deletion.delete(person, requests.selection(person, **selected), actor)
    elif sent["action"] == "erase":
        if left := erasure.erase(person, actor):
            flash(f"Still to be removed, which the collector keeps trying: {', '.join(left)}.", "error")
    else:
        (requests.ACTIONS.get(sent["action"]) or abort(400))(person, actor)
    flash("Done, and entered in the consent log.")
    return redirect(url_for(".assist", participant_id=person.id), 303)
