"""Running jobs, one at a time. A job that a restart or an erasure cuts short starts again."""

import logging
from functools import partial
from typing import Any

import sqlalchemy as sa

from clickprint.errors import InputError
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.files import locked
from clickprint_server.services.jobs import queue
from clickprint_server.storage import job_results, job_uploads
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.keys import MissingKeyError, current_keys
from clickprint_server.storage.tables.jobs import Job, State
from clickprint_server.storage.tables.studies import Study

MOST_ATTEMPTS = 3

_LOG = logging.getLogger(__name__)


class _OvertakenError(Exception):
    """The job was cancelled, or somebody in it was erased."""


def run_waiting() -> None:
    """Work until the queue is empty. Under the lock, a job that is marked as running was interrupted."""
    query = sa.select(Job).where(Job.state.in_([State.WAITING, State.RUNNING])).order_by(Job.created_at)
    with locked(current_keys().lock_path("jobs")):
        while job := db.session.scalar(query.limit(1)):
            _run(job)


def run_now(study: Study, kind: str, actor: str, **options: Any) -> Job:
    """Run a job in this process, as if it had been asked for in the console."""
    job = queue.submit(study, kind, actor, **options)
    run_waiting()
    db.session.refresh(job)
    if job.state != State.DONE:
        raise RefusedError(job.message)
    return job


def _run(job: Job) -> None:
    from clickprint_server.services import recognisability
    from clickprint_server.services.jobs.work import carry_out

    if not _begin(job):
        return
    try:
        outcomes = carry_out(job, partial(_report_progress, job))
        # Under the lock, an erasure has either reset the job, or will find its result.
        with writing():
            _insist_on_running(job)
            if outcomes is not None:
                recognisability.store(job.study, outcomes)
            job.state, job.percent, job.message, job.finished_at = State.DONE, 100, "", clock.now()
            job.restarted_by = None
            job_uploads.remove(job.id)
    except Exception as error:
        db.session.rollback()
        _abandon(job, error)


def _begin(job: Job) -> bool:
    with writing():
        if not job.under_way:
            return False
        if job.attempts >= MOST_ATTEMPTS:
            reason = (
                f"It was interrupted {MOST_ATTEMPTS} times. The machine may have too little memory for it."
            )
            queue.discard(job, reason, State.FAILED)
            return False
        job.state, job.started_at, job.attempts = State.RUNNING, clock.now(), job.attempts + 1
        job.percent, job.message, job.people = 0, "Starting", None
        job_results.begin(job.id)
    return True


def _abandon(job: Job, error: Exception) -> None:
    with writing():
        if job.state != State.RUNNING:
            # Whatever failed, it failed because the job's data or folder was taken away.
            job_results.remove(job.id)
        elif isinstance(error, MissingKeyError):
            # Its own words name the participant, which analysts must not see.
            _LOG.error("job_failed", exc_info=error)
            reason = (
                "A participant's key is missing. `clickprint doctor` names it, and says how to restore it."
            )
            queue.discard(job, reason, State.FAILED)
        elif isinstance(error, RefusedError | InputError):
            queue.discard(job, str(error), State.FAILED)
        else:
            _LOG.error("job_failed", exc_info=error)
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            queue.discard(job, f"It failed ({cause}). The collector's log says more.", State.FAILED)


def _insist_on_running(job: Job) -> None:
    if job.state != State.RUNNING:
        raise _OvertakenError


def _report_progress(job: Job, share: float, step: str) -> None:
    """Write a job's progress, whenever it is visibly further on."""
    if (reached := (int(share * 50) * 2, step)) != (job.percent, job.message):
        with writing(shared=True):
            _insist_on_running(job)
            job.percent, job.message = reached
