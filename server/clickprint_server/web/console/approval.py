"""A study's way from its files to its participants: check, rehearsal, packet, approval and activation."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Blueprint, abort, current_app, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint_consent.amendments import Amendment
from clickprint_consent.errors import ConsentError
from clickprint_server.core import clock, files
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.services import editing
from clickprint_server.services.monitoring import progress
from clickprint_server.services.retention_dates import preview
from clickprint_server.services.review import Review, packets_of
from clickprint_server.services.studies import versions
from clickprint_server.services.studies.policies import stored_policy
from clickprint_server.storage.keys import current_keys
from clickprint_server.storage.tables.studies import Study
from clickprint_server.web.access import CONSOLE, Permission, current_study, requires, staff_actor
from clickprint_server.web.downloads import download
from clickprint_server.web.forms import form
from clickprint_server.web.links import join_url

blueprint = Blueprint("approval", __name__, url_prefix=f"{CONSOLE}/approval")


def _read_files() -> str | None:
    """Read the study's files, once for a request. Gives the reason if they cannot be read."""
    if "unreadable" not in g:
        try:
            editing.read(current_study())
            g.unreadable = None
        except ConsentError as refusal:
            g.unreadable = str(refusal)
    reason: str | None = g.unreadable
    return reason


def _what_is_shown() -> list[Any]:
    """A decision holds for the terms that its page showed, and for no others."""
    unreadable, study = _read_files(), current_study()
    shown = (versions.newest_version(study), versions.last_approved(study))
    return [unreadable, study.period, *((v.digest, v.state, v.approval) for v in shown if v)]


@blueprint.get("")
@requires(Permission.MANAGE)
def overview() -> str:
    unreadable, study = _read_files(), current_study()
    review, last = Review.of(study), versions.last_approved(study)
    return render_template(
        "approval/overview.html",
        unreadable=unreadable,
        review=review,
        newest=versions.newest_version(study),
        last=last and last.approval,
        state=study.period.status(clock.now()),
        dates=preview.dates(study),
        packets=packets_of(study),
        testers=[] if review.active else progress.standings(study, rehearsal=True),
        link=join_url(study),
        is_local=not current_deployment().origin.startswith("https:"),
        today=clock.as_datetime(clock.now()).date().isoformat(),
        policy_of=stored_policy,
    )


@blueprint.errorhandler(RefusedError)
def _refused(refusal: RefusedError) -> ResponseReturnValue:
    """The page again, with its form as it was filled in."""
    flash(str(refusal), "error")
    return overview(), 400


@blueprint.post("/packet")
@requires(Permission.MANAGE)
@form(repeatable=True)
def packet() -> ResponseReturnValue:
    # The packet is drawn from a second app's pages, so it lies above this layer, and `serve` hands it in.
    write: Callable[[Study, Path, str], None] = current_app.config["PACKET_WRITER"]
    study = _readable_study()
    name = f"{study.id}-packet-{clock.as_date(clock.now())}.html"
    # One at a time, since Alembic, which makes the second app's database, keeps its state in globals.
    with files.locked(current_keys().lock_path("packet")), TemporaryDirectory() as folder:
        write(study, Path(folder, name), staff_actor())
        return download(Path(folder, name).read_bytes(), name)


@blueprint.post("/approve")
@requires(Permission.MANAGE)
@form(page="approval.overview", state=_what_is_shown)
def approve() -> ResponseReturnValue:
    amendment, exempt = request.form.get("amendment"), "exempt" in request.form
    if amendment not in (None, *Amendment):
        abort(400)
    protocol = request.form.get("protocol", "").strip() or ("exempt" if exempt else "")
    version = versions.approve(
        _readable_study(), staff_actor(), protocol=protocol, exempt=exempt, amendment=amendment, **_dates()
    )
    return _done(f"Version {version.number} is approved. Nothing changes until you activate it.")


@blueprint.post("/activate")
@requires(Permission.MANAGE)
@form(page="approval.overview", state=_what_is_shown)
def activate() -> ResponseReturnValue:
    approved = Review.of(current_study()).approved
    if approved and approved.brought_nearer and "nearer" not in request.form:
        raise RefusedError("This amendment brings dates nearer. Tick the box to confirm them.")
    version = versions.activate(current_study(), staff_actor())
    asked = " Participants are asked to agree again." if version.amendment == Amendment.RECONSENT else ""
    return _done(f"Version {version.number} is active.{asked}")


@blueprint.post("/renew")
@requires(Permission.MANAGE)
@form(page="approval.overview", state=_what_is_shown)
def renew() -> ResponseReturnValue:
    dates = _dates()
    if ("no_expiry" in request.form) == bool(dates["expires"]):
        raise RefusedError("Either give the approval's new last day, or tick that it no longer expires.")
    versions.renew(current_study(), staff_actor(), **dates)
    return _done("The approval is renewed.")


def _readable_study() -> Study:
    if reason := _read_files():
        raise RefusedError(reason)
    return current_study()


def _dates() -> dict[str, Any]:
    on, expires = (request.form.get(name, "").strip() for name in ("on", "expires"))
    try:
        return {"on": date.fromisoformat(on), "expires": date.fromisoformat(expires) if expires else None}
    except ValueError:
        raise RefusedError("Write each date as year-month-day, such as 2030-12-31.") from None


def _done(message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".overview"), 303)
