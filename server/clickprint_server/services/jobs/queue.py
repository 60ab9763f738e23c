"""Asking for jobs, and discarding what they made."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from clickprint_consent.states import DAY_MS
from clickprint_server.core import clock
from clickprint_server.storage import job_results, job_uploads
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.jobs import Job, State
from clickprint_server.storage.tables.studies import Study

KEPT_DAYS = 7
"""Results are copies of browsing, so they do not stay long."""
_UNDER_WAY = Job.state.in_([State.WAITING, State.RUNNING])


def submit(study: Study, kind: str, actor: str, files: Sequence[bytes] = (), **options: Any) -> Job:
    """Queue a job. Asking again for one that is under way, as a double click does, gives the same job.

    ``files`` are kept, encrypted, until it ends. The option ``uploads`` says what they are.
    """
    with writing():
        for job in jobs_of(study):
            is_alike = job.under_way and (job.kind, job.actor, job.options) == (kind, actor, options)
            if is_alike and job_uploads.load(job.id, len(files)) == list(files):
                return job
        job = Job(
            id=secrets.token_hex(8),
            study=study,
            kind=kind,
            options=options,
            actor=actor,
            created_at=clock.now(),
        )
        db.session.add(job)
        job_uploads.store(job.id, files)
    return job


def jobs_of(study: Study) -> Sequence[Job]:
    return db.session.scalars(
        sa.select(Job).filter_by(study_id=study.id).order_by(Job.created_at.desc())
    ).all()


def record_people(job: Job, participant_ids: Iterable[str]) -> None:
    """Note whose browsing a running job has read, so that nobody else's withdrawal takes its result."""
    with writing(shared=True):
        if job.state == State.RUNNING:
            job.people = sorted(participant_ids)


def discard(job: Job, reason: str, state: State = State.DISCARDED) -> None:
    """Remove a job's files. If it is running, it stops at its next step."""
    with writing():
        job_results.remove(job.id)
        job.state, job.message, job.percent, job.people = state, reason, 0, None
        if state != State.WAITING:
            job.restarted_by = None
            job_uploads.remove(job.id)


def discard_uploads(study: Study, reason: str) -> None:
    """End every job that holds uploaded files, since any of them may have a participant's id and answers."""
    for job in jobs_of(study):
        if job.holds_uploads:
            discard(job, f"{reason}, so its uploaded files were deleted. Upload them again.")


def sweep() -> None:
    """Discard old results and uploads, and the files of jobs that a restored database does not know."""
    recently = clock.now() - KEPT_DAYS * DAY_MS, clock.now() + clock.SLACK
    for job in db.session.scalars(sa.select(Job).where(_UNDER_WAY, ~Job.created_at.between(*recently))).all():
        if job.holds_uploads:
            discard(job, f"Uploaded files are kept for {KEPT_DAYS} days. Upload them again.")
    is_recent = Job.finished_at.between(*recently)
    for job in db.session.scalars(sa.select(Job).filter_by(state=State.DONE).where(~is_recent)).all():
        discard(job, f"Results are kept for {KEPT_DAYS} days.")
    if job_results.stored_jobs() - _with_files():
        # Under the lock, no job is between making its folder and saying that it runs.
        with writing():
            for job_id in job_results.stored_jobs() - _with_files():
                job_results.remove(job_id)


def _with_files() -> set[str]:
    with_results = db.session.scalars(sa.select(Job.id).where(Job.state.in_([State.RUNNING, State.DONE])))
    return {*with_results, *map(job_uploads.place, db.session.scalars(sa.select(Job.id).where(_UNDER_WAY)))}
