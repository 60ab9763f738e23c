"""An erasure, a deletion or a choice taken back takes every result that can hold what was withdrawn."""

from collections.abc import Iterable

from clickprint_server.services.jobs import queue
from clickprint_server.storage.tables.jobs import Job, State
from clickprint_server.storage.tables.participants import Participant

MOST_RESTARTS = 10


def forget(participant: Participant) -> None:
    queue.discard_uploads(participant.study, "A participant's data was erased meanwhile")
    _discard(_run_since(participant, participant.enrolled_at), participant, "was erased")


def forget_deleted(participant: Participant, stored_since: int) -> None:
    _discard(_run_since(participant, stored_since), participant, "deleted some browsing")


def forget_choice(participant: Participant, name: str) -> None:
    shared = [
        job
        for job in _run_since(participant, participant.enrolled_at)
        if job.options.get("recipient") and job.options.get("group") in (None, name)
    ]
    if name in participant.study.recipient_groups:
        _discard(shared, participant, "took back their consent to sharing")


def remaining(participant: Participant) -> list[str]:
    erased_at, jobs = participant.withdrawn_at or 0, _run_since(participant, participant.enrolled_at)
    return [f"the result of job {job.id}" for job in jobs if (job.started_at or 0) < erased_at] + [
        f"the uploads of job {job.id}"
        for job in queue.jobs_of(participant.study)
        if job.holds_uploads and job.created_at < erased_at
    ]


def _discard(jobs: Iterable[Job], participant: Participant, what: str) -> None:
    for job in jobs:
        if job.state == State.RUNNING and len(job.restarted_by or ()) >= MOST_RESTARTS:
            reason = f"Participants withdrew data {MOST_RESTARTS} times while it ran. Run it again later."
            queue.discard(job, reason, State.FAILED)
        elif job.state == State.RUNNING:
            queue.discard(job, f"A participant {what} meanwhile, so it starts again.", State.WAITING)
            job.attempts, job.restarted_by = 0, [*(job.restarted_by or ()), participant.id]
        else:
            queue.discard(job, f"A participant in it {what}. Run it again.")
    queue.sweep()


def _run_since(participant: Participant, time: int) -> list[Job]:
    """The jobs that can have read what was stored of this person at that time."""
    return [
        job
        for job in queue.jobs_of(participant.study)
        if job.options.get("rehearsal", False) == participant.rehearsal
        and participant.id not in job.left_out
        and (job.people is None or participant.id in job.people)
        and (job.state == State.RUNNING or (job.state == State.DONE and (job.finished_at or 0) >= time))
    ]
