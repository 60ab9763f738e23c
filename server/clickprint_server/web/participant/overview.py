"""The pages that tell a participant something: figures, their result, the study, surveys and messages."""

from flask import abort, redirect, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from clickprint_consent.fields import localised
from clickprint_consent.forms import form_html
from clickprint_server.core import clock
from clickprint_server.services import recognisability
from clickprint_server.services.devices.pairing import devices_of
from clickprint_server.services.monitoring import coverage
from clickprint_server.services.participants import amendments
from clickprint_server.services.participants.enrolment import is_over_for
from clickprint_server.services.payments import ledger
from clickprint_server.services.recruiting.completion import is_recent
from clickprint_server.services.surveys.schedule import Offer, note_opening, offers
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.web.access import Permission, current_participant, requires
from clickprint_server.web.charts import day_label
from clickprint_server.web.languages import _, current_language
from clickprint_server.web.links import addressee, debriefing_path
from clickprint_server.web.participant import words
from clickprint_server.web.participant.dashboard import blueprint, day_link, own_history
from clickprint_server.web.participant.figures import MONDAY, TIMELINE_DAYS, Figures
from clickprint_server.web.participant.history import rows

_PERIODS = {"7": 7, "28": 28}


@blueprint.get("/me")
@requires(Permission.PARTICIPANT)
def overview() -> ResponseReturnValue:
    participant, history = current_participant(), own_history(counts_time=True)
    news = {
        "state": participant.status(clock.now()),
        "connected": any(device.token_hash for device in devices_of(participant)),
        "amendment": amendments.pending(participant),
        "surveys": offers(participant),
        "debriefing": debriefing_path(participant),
        "just_joined": is_recent(participant),
        "stored": history.events,
    }
    if not history.days:
        return render_template("dashboard/overview.html", **news)
    period = _PERIODS.get(request.args.get("days", ""))
    figures = Figures(history, period)
    until = min(max(request.args.get("until", figures.days[-1], type=int), figures.days[0]), figures.days[-1])
    return render_template(
        "dashboard/overview.html",
        **news,
        period=period,
        figures=figures,
        chart=figures.daily_chart(day_link),
        until=until,
        timeline_days=TIMELINE_DAYS,
        monday=MONDAY,
        day_label=day_label,
        words=words,
        latest=rows(figures.latest),
    )


@blueprint.get("/me/recognisable")
@requires(Permission.PARTICIPANT)
def recognisable() -> ResponseReturnValue:
    participant = current_participant()
    return render_template(
        "dashboard/recognisable.html",
        outcome=recognisability.outcome_of(participant),
        held_back=recognisability.is_held_back(participant),
        fewest_sessions=recognisability.FEWEST_SESSIONS,
    )


@blueprint.get("/me/study")
@requires(Permission.PARTICIPANT)
def study() -> ResponseReturnValue:
    participant = current_participant()
    coverage.catch_up(Participant.id == participant.id, budget=coverage.PAGE_BUDGET)
    return render_template(
        "dashboard/study.html", state=participant.status(clock.now()), balance=ledger.balance_of(participant)
    )


@blueprint.get("/debriefing/<signed>")
@requires(Permission.PUBLIC)
def debriefing(signed: str) -> ResponseReturnValue:
    reader = addressee(signed, "debriefing")
    if not is_over_for(reader):
        abort(404)
    text = reader.study.settings["dashboard"]["debriefing"]
    return render_template(
        "dashboard/debriefing.html",
        study=reader.study,
        text=Markup(form_html(localised(text, current_language()))) if text else None,
        surveys=offers(reader),
    )


@blueprint.get("/survey/<signed>/<name>")
@requires(Permission.PUBLIC)
def open_survey(signed: str, name: str) -> ResponseReturnValue:
    offer = _opened("survey", signed, name) or abort(410, _("This survey is closed."))
    return redirect(offer.destination())


@blueprint.get("/message/<signed>/<name>")
@requires(Permission.PUBLIC)
def open_message(signed: str, name: str) -> ResponseReturnValue:
    offer = _opened("message", signed, name) or abort(410, _("This message is no longer shown."))
    language = request.args.get("lang") or offer.participant.language
    return render_template(
        "dashboard/message.html",
        study=offer.participant.study,
        title=offer.title(language),
        text=localised(offer.prompt.text, language),
    )


def _opened(kind: str, signed: str, name: str) -> Offer | None:
    for offer in offers(addressee(signed, kind)):
        if (offer.prompt.kind, offer.prompt.name) == (kind, name):
            note_opening(offer)
            return offer
    return None
