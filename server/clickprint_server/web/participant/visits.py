"""Looking through visits, and deleting some after a preview."""

from datetime import date, datetime
from functools import partial
from urllib.parse import urlsplit

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import ValidationError

from clickprint_consent.fields import Site
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.browsing.selection import Selection, as_recorded, is_span, stored_numbers
from clickprint_server.services.consent import log
from clickprint_server.services.withdrawal.deletion import delete
from clickprint_server.web.access import Permission, current_participant, requires
from clickprint_server.web.languages import _
from clickprint_server.web.paging import requested_page
from clickprint_server.web.participant.dashboard import (
    blueprint,
    deletion_link,
    own_history,
    search_link,
    veil,
)
from clickprint_server.web.participant.history import numbered, rows, searching

_PAGE_SIZE = 50
_LONGEST_SEARCH = 200


@blueprint.get("/me/visits")
@requires(Permission.PARTICIPANT)
def visits() -> ResponseReturnValue:
    text = veil().show(request.args.get("text", ""), "search") or ""
    first, last = _day("first"), _day("last")
    site = veil().show(request.args.get("only", ""), "site")
    found = own_history().matching(searching(text, site, first, last))
    page = requested_page(found.count, _PAGE_SIZE)
    return render_template(
        "dashboard/visits.html",
        text=text,
        site=site,
        first=first,
        last=last,
        found=found.count,
        seconds=found.seconds,
        page=page,
        shown=list(rows(found.newest_first(page.rows))),
    )


@blueprint.post("/me/visits")
@requires(Permission.PARTICIPANT)
def search() -> ResponseReturnValue:
    first, last = (request.form.get(name, "")[:20] or None for name in ("first", "last"))
    text, site = (
        request.form["text"].strip()[:_LONGEST_SEARCH],
        veil().show(request.form.get("only", ""), "site"),
    )
    return redirect(search_link(text, first, last, site), 303)


@blueprint.route("/me/visits/delete", methods=["GET", "POST"])
@requires(Permission.PARTICIPANT)
def choose_deletion() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("dashboard/choose_deletion.html")
    if "site" in request.form:
        typed = _site(request.form["site"])
        site = as_recorded(current_participant(), typed)
        return redirect(deletion_link(site=site, typed=typed if typed != site else None), 303)
    first, last = _minute("first"), _minute("last")
    if last < first:
        raise RefusedError(_("The end lies before the start. Please check both."))
    return redirect(deletion_link(**own_history().span(first, last).to_dict()), 303)


@blueprint.route("/me/visits/delete/<selection>", methods=["GET", "POST"])
@requires(Permission.PARTICIPANT)
def confirm_deletion(selection: str) -> ResponseReturnValue:
    chosen = Selection(**veil().show(selection, "deletion") or abort(404))
    participant = current_participant()
    find = partial(stored_numbers, participant.id, chosen.covers, chosen.start, chosen.end)
    if (chosen.start or 0) > clock.now() and not find():
        raise RefusedError(_("That time has not come yet. To keep it out of the study, pause the recording."))
    if request.method == "POST":
        if delete(participant, chosen, log.PARTICIPANT):
            flash(_("It is deleted."))
        else:
            flash(
                _("No stored visit matched. Any that your browser has not sent yet will be deleted."), "warn"
            )
        return redirect(url_for(".visits"), 303)
    history = own_history()
    taken = history.matching(numbered(find(), chosen))
    page = requested_page(taken.count, 20)
    return render_template(
        "dashboard/confirm_deletion.html",
        chosen=chosen,
        typed=veil().show(request.args.get("typed", ""), "site"),
        is_span=is_span(chosen.start, chosen.end),
        offset_at=history.offset_at,
        found=taken.count,
        page=page,
        shown=list(rows(taken.newest_first(page.rows))),
    )


def _day(name: str) -> date | None:
    try:
        return date.fromisoformat(request.args[name]) if request.args.get(name) else None
    except ValueError:
        raise RefusedError(_("Please give a date as year-month-day, such as 2030-12-31.")) from None


def _minute(name: str) -> datetime:
    try:
        typed = datetime.fromisoformat(request.form[name].strip()).replace(
            tzinfo=None, second=0, microsecond=0
        )
    except ValueError:
        raise RefusedError(_("Please give a date and a time, such as 2030-12-31 18:30.")) from None
    return min(typed, datetime(2200, 1, 1))


def _site(typed: str) -> str:
    """A site as people give it: a host, or a whole address pasted from the browser."""
    try:
        host = urlsplit(typed.strip() if "://" in typed else f"//{typed.strip()}").hostname
        site = str(Site().deserialize(host))
    except (ValueError, ValidationError):
        site = ""
    if "." not in site:
        raise RefusedError(_("Please give a site such as example.com."))
    return site
