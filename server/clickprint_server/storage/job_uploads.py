"""The files that were uploaded for a job. They are stored like its results, under a key of their own.

So they outlast a new attempt, which empties the job's own folder, and go before its results do.
"""

from collections.abc import Sequence

from cryptography.exceptions import InvalidTag

from clickprint_server.storage import job_results
from clickprint_server.storage.job_results import Result
from clickprint_server.storage.keys import MissingKeyError


def place(job_id: str) -> str:
    """The name of their folder and their key."""
    return f"{job_id}-uploads"


def store(job_id: str, contents: Sequence[bytes]) -> None:
    if contents:
        job_results.begin(place(job_id))
    for number, content in enumerate(contents):
        Result(place(job_id), str(number)).write_bytes(content)


def load(job_id: str, count: int) -> list[bytes] | None:
    """None if one of them, or their key, is missing or damaged."""
    try:
        return [Result(place(job_id), str(number)).read_bytes() for number in range(count)]
    except (InvalidTag, MissingKeyError, FileNotFoundError):
        return None


def remove(job_id: str) -> None:
    job_results.remove(place(job_id))
