"""Starting exports and analyses from the console, and fetching their results."""

import re
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from clickprint.errors import InputError
from clickprint_consent.entries import EntryKind
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.consent import log
from clickprint_server.services.jobs import queue, settings, uploads
from clickprint_server.services.jobs.charts import newest_chart
from clickprint_server.services.recruiting.admission import in_rehearsal
from clickprint_server.storage.job_results import Result
from clickprint_server.storage.tables.jobs import ANALYSES, EXPORT, Job, State
from clickprint_server.web import downloads
from clickprint_server.web.access import (
    CONSOLE,
    Permission,
    can,
    current_study,
    in_study,
    requires,
    staff_actor,
)
from clickprint_server.web.forms import form
from clickprint_server.web.paging import requested_page
from clickprint_server.web.participant.words import PROFILE_NAMES
from clickprint_server.web.uploads import chosen_files

blueprint = Blueprint("jobs", __name__)

# A report is one file with its styles and figures inside. It gets no origin, and so no cookies.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"
)
_SURVEY_FIELDS = ("survey", "survey-2", "survey-3", "survey-4")
"""Each takes any number of files that share a column of ids and an encoding."""


@blueprint.get(f"{CONSOLE}/jobs")
@requires(Permission.ANALYSE)
def overview() -> ResponseReturnValue:
    return _overview()


def _refused(refusal: RefusedError | InputError) -> ResponseReturnValue:
    """The forms again, as they were filled in."""
    flash(str(refusal), "error")
    if names := [name for field in request.files for name, _ in chosen_files(field)]:
        flash(
            f"Your files were not kept. Choose them again: {', '.join(names[: uploads.MOST_SURVEYS])}.",
            "warn",
        )
    return _overview(), 400


def _overview() -> str:
    from clickprint_server.services.exports.settings import profile_names

    study = current_study()
    jobs = queue.jobs_of(study)
    return render_template(
        "jobs/overview.html",
        jobs=jobs,
        page=requested_page(len(jobs), 20),
        analyses=ANALYSES,
        settings=settings.SETTINGS,
        survey_fields=_SURVEY_FIELDS,
        encodings=uploads.ENCODINGS,
        most_bytes=uploads.MOST_BYTES,
        profiles=profile_names(study),
        profile_words=PROFILE_NAMES,
        rehearsal=in_rehearsal(study),
        chart=newest_chart(jobs),
    )


@blueprint.post(f"{CONSOLE}/jobs/analyses")
@requires(Permission.ANALYSE)
def analyse() -> ResponseReturnValue:
    kind = request.form["kind"] if request.form["kind"] in ANALYSES else abort(400)
    try:
        options = settings.read(kind, request.form.to_dict(flat=False))
    except RefusedError as refusal:
        return _refused(refusal)
    return _to_page_of(queue.submit(current_study(), kind, staff_actor(), **options))


@blueprint.post(f"{CONSOLE}/jobs/exports")
@requires(Permission.ANALYSE)
@form(file_bytes=uploads.MOST_BYTES, too_large=uploads.TOO_LARGE)
def export() -> ResponseReturnValue:
    from clickprint_server.services.exports.requests import checked_profile

    study, rehearsal = current_study(), in_rehearsal(current_study())
    name, purpose, recipient, group = (
        request.form.get(name, "").strip() for name in ("profile", "purpose", "recipient", "group")
    )
    options: dict[str, Any] = {"purpose": purpose, "recipient": recipient or None, "group": group or None}
    try:
        chosen = settings.read(EXPORT, request.form.to_dict(flat=False))
        given = _uploads()
        given.check_request()
        changes = settings.profile_changes(chosen) | given.profile_changes(_ignore)
        profile = checked_profile(study, name, **options, changes=changes, rehearsal=rehearsal)
        given = given.checked_surveys(profile, _ignore)
    except (RefusedError, InputError) as refusal:
        return _refused(refusal)
    options |= chosen | {"profile": profile.name, "rehearsal": rehearsal}
    if given.files:
        # Joining by a panel id would show whose browsing is whose, which an analyst must not learn.
        options |= {"uploads": given.described(), "by_token": not can("COORDINATE")}
    contents = [upload.content for upload in given.files]
    return _to_page_of(queue.submit(study, EXPORT, staff_actor(), contents, **options))


def _uploads() -> uploads.Uploads:
    def typed(name: str) -> str:
        return request.form.get(name, "").strip()

    surveys = [
        uploads.Upload(
            *file, typed(f"{field}-id") or typed("survey-id"), typed(f"{field}-encoding") or "utf-8"
        )
        for field in _SURVEY_FIELDS
        for file in chosen_files(field)
    ]
    columns = [line.strip() for line in typed("survey-columns").splitlines() if line.strip()]
    return uploads.Uploads(
        surveys, columns, next((uploads.Upload(*file) for file in chosen_files("classes")), None)
    )


def _ignore(_note: str) -> None:
    """What is worth knowing about a file is said with the job's result."""


@blueprint.get(f"{CONSOLE}/jobs/<job_id>")
@requires(Permission.ANALYSE)
def show(job_id: str) -> ResponseReturnValue:
    job = in_study(Job, job_id)
    following = job.under_way and "still" not in request.args
    page = render_template(
        "jobs/job.html",
        job=job,
        chosen=settings.in_words(job),
        following=following,
        chart=newest_chart([job]),
        kept_days=queue.KEPT_DAYS,
    )
    return page, {"Refresh": "3"} if following else {}


@blueprint.post(f"{CONSOLE}/jobs/<job_id>/discard")
@requires(Permission.ANALYSE)
@form(page="jobs.show", state=lambda job_id: in_study(Job, job_id).under_way)
def discard(job_id: str) -> ResponseReturnValue:
    job = in_study(Job, job_id)
    queue.discard(
        job, f"{'Cancelled' if job.under_way else 'Deleted'} by {staff_actor().removeprefix('staff:')}."
    )
    return _to_page_of(job)


@blueprint.get(f"{CONSOLE}/jobs/<job_id>/report")
@requires(Permission.ANALYSE)
def report(job_id: str) -> ResponseReturnValue:
    job = in_study(Job, job_id)
    if _size(job, job.report) is None:
        return _to_page_of(job)
    return job.report.read_bytes(), {"Content-Security-Policy": _REPORT_POLICY}


@blueprint.post(f"{CONSOLE}/jobs/<job_id>/download")
@requires(Permission.ANALYSE)
@form(repeatable=True)
def download(job_id: str) -> ResponseReturnValue:
    job = in_study(Job, job_id)
    result = job.archive if job.kind == EXPORT else job.report
    if (size := _size(job, result)) is None:
        return _to_page_of(job)
    log.append(job.study_id, EntryKind.DATA_ACCESS, staff_actor(), what=f"a download of “{job.title}”")
    recipient = "-".join(re.findall(r"\w+", job.options.get("recipient") or ""))[:60]
    suffix = Path(result.name).suffix
    name = f"{job.study_id}-{job.kind}-{f'for-{recipient}-' if recipient else ''}{job.id}{suffix}"
    response = downloads.download(result.chunks(), name)
    response.content_length = size
    return response


def _size(job: Job, result: Result) -> int | None:
    """None if there is no such result. One that is damaged is discarded."""
    if job.state != State.DONE or not result.exists():
        return None
    if (size := result.checked_size()) is None:
        queue.discard(job, "Its files are damaged. Run it again.")
    return size


def _to_page_of(job: Job) -> ResponseReturnValue:
    return redirect(url_for(".show", job_id=job.id), 303)
