"""The console's overview and its pages on participants. None of them shows any browsing."""

from collections import Counter
from functools import partial
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.tokens import normal_code
from clickprint_server.services.devices.pairing import devices_of
from clickprint_server.services.devices.software import is_outdated, newest_version
from clickprint_server.services.monitoring import coverage, progress
from clickprint_server.services.monitoring.flow import flow_so_far
from clickprint_server.services.monitoring.progress import GROUPS, DayState, Standing
from clickprint_server.services.participants import identities
from clickprint_server.services.payments import ledger
from clickprint_server.services.recruiting.admission import in_rehearsal
from clickprint_server.services.retention_dates import announcements, preview, schedule
from clickprint_server.services.studies import lifecycle
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.participants import Participant
from clickprint_server.storage.tables.recruiting import Step
from clickprint_server.web.access import CONSOLE, Permission, current_study, in_study, requires, staff_actor
from clickprint_server.web.charts import Column, column_chart, day_label
from clickprint_server.web.downloads import csv_download
from clickprint_server.web.forms import form
from clickprint_server.web.paging import requested_page

blueprint = Blueprint("monitoring", __name__)


@blueprint.get(CONSOLE)
@requires(Permission.OVERVIEW)
def overview() -> ResponseReturnValue:
    study, shared = current_study(), _everybody()
    totals = progress.daily_totals(study, shared["people"], rehearsal=shared["rehearsal"])
    return render_template(
        "monitoring/overview.html",
        **shared,
        state=study.period.status(clock.now()),
        statuses=Counter(person.status for person in shared["people"]),
        funnel=progress.funnel(study, shared["people"]),
        flow=flow_so_far(study, shared["people"]),
        notices=schedule.notices(study),
        remedy=announcements.remedy(),
        declined=progress.tally(study, Step.DECLINED),
        chart=column_chart([_column(day, counts) for day, counts in totals.items()]),
    )


@blueprint.get(f"{CONSOLE}/participants")
@requires(Permission.COORDINATE)
def participants() -> ResponseReturnValue:
    shared, group = _everybody(), _group()
    chosen = list(filter(GROUPS[group][1], shared["people"]))
    page = requested_page(len(chosen), 50)
    return render_template(
        "monitoring/participants.html",
        **shared,
        group=group,
        group_names={name: text for name, (text, _) in GROUPS.items()},
        page=page,
        shown=chosen[page.rows],
        states=progress.day_states(chosen[page.rows]),
        days=_labelled(progress.recent_days(shared["people"])),
    )


@blueprint.post(f"{CONSOLE}/participants/list")
@requires(Permission.COORDINATE)
def download_list() -> ResponseReturnValue:
    """The people of a group with their panel ids, such as the silent ones to remind."""
    group = _group()
    schedule.refuse_overdue(current_study(), "identity")
    chosen = list(filter(GROUPS[group][1], _everybody()["people"]))
    rows = [db.session.get_one(Participant, person.id) for person in chosen]
    panel_ids = identities.reveal(rows, staff_actor(), f"A list of participants: {GROUPS[group][0].lower()}")
    columns = {
        "participant": [person.id for person in chosen],
        "panel_id": [panel_ids.get(person.id, "") for person in chosen],
        "status": [person.status.value for person in chosen],
        "last_contact": [_iso(person.seen_at) for person in chosen],
    }
    return csv_download(columns, f"{current_study().id}-{group}.csv")


@blueprint.post(f"{CONSOLE}/participants/find")
@requires(Permission.COORDINATE)
def find() -> ResponseReturnValue:
    """A form, so that a panel id is in no address."""
    study, typed = current_study(), request.form["id"].strip()
    known = db.session.get(Participant, normal_code(typed))
    if known and known.study_id == study.id:
        found = [known.id]
    else:
        found = list(identities.match(study, [typed], staff_actor(), "A search in the console").values())
    if not found:
        raise RefusedError("Nobody in this study has that participant id or panel id.")
    return redirect(url_for(".participant", participant_id=found[0]), 303)


@blueprint.route(f"{CONSOLE}/participants/<participant_id>", methods=["GET", "POST"])
@requires(Permission.COORDINATE)
def participant(participant_id: str) -> ResponseReturnValue:
    """One person. A POST shows their panel id too, and the consent log says so."""
    study, subject = current_study(), in_study(Participant, participant_id)
    coverage.catch_up(Participant.id == subject.id, budget=coverage.PAGE_BUDGET)
    [person] = progress.standings(study, rehearsal=subject.rehearsal, only=subject.id)
    panel_id = None
    if request.method == "POST":
        panel_id = identities.reveal([subject], staff_actor(), "Shown in the console").get(subject.id, "None")
    states = progress.day_states([person])[person.id]
    return render_template(
        "monitoring/participant.html",
        rehearsal=subject.rehearsal,
        person=person,
        panel_id=panel_id,
        devices=devices_of(subject),
        is_outdated=partial(is_outdated, newest=newest_version(study.id)),
        states=states,
        totals=Counter(states.values()),
        days=_labelled(progress.recent_days([person])),
        balance=ledger.balance_of(subject),
    )


@blueprint.route(f"{CONSOLE}/state", methods=["GET", "POST"])
@requires(Permission.MANAGE)
@form(state=lambda: current_study().period)
def state() -> ResponseReturnValue:
    study = current_study()
    if request.method != "POST":
        return render_template(
            "monitoring/state.html",
            state=study.period.status(clock.now()),
            dates=preview.dates_if_closed(study),
        )
    action = request.form["action"]
    if action == "close" and "understood" in request.form:
        lifecycle.close(study, staff_actor())
        flash("The study is closed. Each extension stops at its next check-in.")
    elif action == "suspend":
        lifecycle.suspend(study, staff_actor(), reason=request.form.get("reason", ""))
        flash("The study is suspended. Each extension stops at its next check-in.")
    elif action == "resume":
        lifecycle.resume(study, staff_actor())
        flash(lifecycle.after_resuming(study))
    else:
        raise RefusedError("Tick the box to confirm.")
    return redirect(url_for(".overview"), 303)


def _everybody() -> dict[str, Any]:
    """What the pages on all participants share. Until the study opens, they show its rehearsal."""
    study = current_study()
    counted = coverage.catch_up(Participant.study_id == study.id, budget=coverage.PAGE_BUDGET)
    rehearsal = in_rehearsal(study)
    people: list[Standing] = progress.standings(study, rehearsal=rehearsal)
    sizes = {name: sum(map(belongs, people)) for name, (_, belongs) in GROUPS.items()}
    return {"people": people, "rehearsal": rehearsal, "counted": counted, "sizes": sizes}


def _group() -> str:
    group = request.values.get("group", "all")
    return group if group in GROUPS else abort(404)


def _column(day: int, counts: Counter[str]) -> Column:
    parts = [(state.value, counts[state]) for state in DayState]
    return Column(day_label(day), parts, ", ".join(f"{count:,} {state}" for state, count in parts))


def _labelled(days: range) -> dict[int, str]:
    return {day: day_label(day) for day in days}


def _iso(moment: int | None) -> str:
    return clock.as_datetime(moment).isoformat(timespec="seconds") if moment else ""
