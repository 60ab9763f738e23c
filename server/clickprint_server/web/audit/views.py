"""The auditor's pages. They only read, and they are drawn from the log, which holds no browsing."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from clickprint_consent.record import views as shared
from clickprint_consent.record.answers import STATUSES, Answers
from clickprint_consent.record.history import Form, History
from clickprint_consent.record.phrases import day
from clickprint_consent.states import DAY_MS, last_moment
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.tokens import normal_code
from clickprint_server.services.audit import checks, receipts, record
from clickprint_server.services.browsing.store import event_counts
from clickprint_server.services.consent import log
from clickprint_server.services.studies.policies import stored_policy
from clickprint_server.web.access import CONSOLE, Permission, current_study, requires
from clickprint_server.web.downloads import download
from clickprint_server.web.forms import form as declare_form
from clickprint_server.web.paging import requested_page

blueprint = Blueprint("audit", __name__, url_prefix=f"{CONSOLE}/audit")
blueprint.record_once(lambda state: state.app.jinja_env.filters.update(shared.FILTERS))

ROWS = 100
LIVE_EVENTS = 500_000
"""Up to this size a study is reconciled while the page waits. A larger one shows the last daily result."""

_PAGES = {
    "people": ".people",
    "forms": ".forms",
    "access": ".access",
    "reconciliation": ".reconciled",
    "checkpoint": ".checkpoint",
}


class _Links:
    """Where the record's parts point to, in the console."""

    def __getitem__(self, page: str) -> str:
        return url_for(_PAGES[page])

    def person(self, participant_id: str) -> str:
        on = request.args.get("on") if request.endpoint == "audit.people" else None
        return url_for(".person", participant_id=participant_id, on=on or None)

    def form(self, form: Form, language: str | None = None) -> str:
        return url_for(".forms", version=form.folder, language=language)


@blueprint.get("")
@requires(Permission.AUDIT)
def overview() -> ResponseReturnValue:
    return _page("overview", record.history(current_study()))


@blueprint.get("/people")
@requires(Permission.AUDIT)
def people() -> ResponseReturnValue:
    history = record.history(current_study(), on=_end_of("on"))
    wanted, shown = normal_code(request.args.get("id", "")), request.args.get("show", "")
    if wanted in history.everybody:
        return redirect(_Links().person(wanted))
    rows = [
        person
        for person in history.people
        if person.id.startswith(wanted) and shown in ("", history.status(person), history.reconsent(person))
    ]
    return _page("people", history, statuses=STATUSES, **_paged(rows))


@blueprint.get("/people/<participant_id>")
@requires(Permission.AUDIT)
def person(participant_id: str) -> ResponseReturnValue:
    history = record.history(current_study(), on=_end_of("on"), person=participant_id)
    return _page("person", history, person=history.everybody.get(participant_id) or abort(404))


@blueprint.get("/forms")
@requires(Permission.AUDIT)
def forms() -> ResponseReturnValue:
    history = record.history(current_study())
    known = {form.folder: form for form in history.forms}
    form = (known.get(request.args["version"]) or abort(404)) if "version" in request.args else history.active
    if form is None:
        return _page("forms", history, form=None)
    offered, asked = list(form.terms["forms"]), request.args.get("language")
    earlier = [old for old in history.forms if old.activated_at and (old.number or 0) < (form.number or 0)]
    before = max(earlier, key=lambda old: old.number or 0, default=None)
    return _page(
        "forms", history, form=form, before=before, form_language=asked if asked in offered else offered[0]
    )


@blueprint.get("/access")
@requires(Permission.AUDIT)
def access() -> ResponseReturnValue:
    history = record.history(current_study())
    return _page("access", history, **_paged(Answers(history).access[::-1]))


@blueprint.get("/reconciliation")
@requires(Permission.AUDIT)
def reconciled() -> ResponseReturnValue:
    study = current_study()
    is_small = sum(event_counts(study.id).values()) <= LIVE_EVENTS
    live = checks.record_if_changed(study) if is_small else None
    history = record.history(study)
    result = live or Answers(history).reconciliation
    faulty = [body for body in history.of_kind("reconciliation") if body["faults"]]
    return _page("reconciliation", history, result=result, faulty=faulty)


@blueprint.get("/log")
@requires(Permission.AUDIT)
def entries() -> ResponseReturnValue:
    history = record.history(current_study())
    return _page("log", history, **_paged(history.bodies[::-1]))


@blueprint.get("/report")
@requires(Permission.AUDIT)
def report() -> ResponseReturnValue:
    study, until = current_study(), _end_of("to")
    history = record.history(study, on=until)
    since = (_end_of("from") or history.now // DAY_MS * DAY_MS + DAY_MS - 1 - 365 * DAY_MS) + 1 - DAY_MS
    if since > history.now:
        raise RefusedError("The period starts after it ends.")
    return _page("report", history, since=since, **_signed())


@blueprint.get("/checkpoint")
@requires(Permission.AUDIT)
def checkpoint() -> ResponseReturnValue:
    if "download" in request.args:
        return download(
            log.checkpoint(current_study().id).note.encode(), _named("checkpoint", "txt"), "text/plain"
        )
    return _page("checkpoint", History((), {}, clock.now()), **_signed())


@blueprint.route("/receipt", methods=["GET", "POST"])
@requires(Permission.AUDIT)
@declare_form(repeatable=True)
def receipt() -> ResponseReturnValue:
    """A receipt names a person, so it is posted, and stays out of addresses and logs."""
    files = (file for file in request.files.getlist("files") if file.filename)
    given = [(str(file.filename), file.read().decode("utf-8-sig", "replace")) for file in files]
    if text := request.form.get("text", "").strip():
        given.append(("Pasted text", text))
    if request.method == "POST" and not given:
        raise RefusedError("Choose a file, or paste the text of a receipt.")
    findings = receipts.check(current_study(), given) if given else []
    return _page("receipt", History((), {}, clock.now()), findings=findings)


@blueprint.get("/bundle.zip")
@requires(Permission.AUDIT)
def bundle() -> ResponseReturnValue:
    return send_file(record.zipped_bundle(current_study()), "application/zip", True, _named("bundle", "zip"))


def _page(name: str, history: History, **context: Any) -> str:
    return render_template(
        f"audit/{name}.html",
        history=history,
        answers=Answers(history),
        links=_Links(),
        policy_of=stored_policy,
        **context,
    )


def _paged(rows: Sequence[Any]) -> dict[str, Any]:
    page = requested_page(len(rows), ROWS)
    return {"rows": rows[page.rows], "page": page}


def _end_of(argument: str) -> int | None:
    """The end of the day that the query names, or now if that is still to come."""
    try:
        moment = last_moment(request.args.get(argument, "").strip())
    except ValueError:
        raise RefusedError("Write the date as year-month-day, such as 2030-12-31.") from None
    if moment is not None and moment < 0:
        raise RefusedError("Give a date after 1970.")
    return moment if moment is None or argument == "from" else min(moment, clock.now())


def _signed() -> dict[str, Any]:
    study_id = current_study().id
    return {"key": log.signer(study_id).key, "checkpoint": log.checkpoint(study_id)}


def _named(what: str, extension: str) -> str:
    return f"{current_study().id}-{what}-{day(clock.now())}.{extension}"
