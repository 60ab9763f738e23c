"""The queue of jobs. What a job makes lies in its folder, never in the database."""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from clickprint_server.storage import job_results
from clickprint_server.storage.database import Model
from clickprint_server.storage.job_results import Result
from clickprint_server.storage.tables.studies import Study

EXPORT = "export"
ANALYSES = {
    "search": ("Aggregation search", "How many sessions it takes to tell who is browsing."),
    "attribute": (
        "Attribution",
        "Which method best names the owner of a session. With all methods, it is the slowest.",
    ),
    "risk": ("Re-identification risk", "How identifiable the data is under each export profile."),
    "describe": ("Description", "Coverage, gaps, sessions, top sites and data quality."),
}


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    DISCARDED = "discarded"


class Job(Model):
    __tablename__ = "jobs"
    __table_args__ = {"info": {"transient": True}}  # noqa: RUF012

    id: Mapped[str] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(sa.ForeignKey("studies.id"), index=True)
    kind: Mapped[str]
    options: Mapped[dict[str, Any]]
    actor: Mapped[str]
    created_at: Mapped[int]
    started_at: Mapped[int | None]
    finished_at: Mapped[int | None]
    state: Mapped[str] = mapped_column(default=State.WAITING, index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    percent: Mapped[int] = mapped_column(default=0)
    message: Mapped[str] = mapped_column(default="")
    """The step that is under way, or why there is no result."""
    people: Mapped[list[Any] | None]
    """The ids of the participants whose browsing it read. None, where that is not known, means anybody."""
    restarted_by: Mapped[list[Any] | None]
    """For each time that a withdrawal made it start again, the participant's id."""

    study: Mapped[Study] = relationship()

    @property
    def title(self) -> str:
        return f"Export ({self.options['profile']})" if self.kind == EXPORT else ANALYSES[self.kind][0]

    @property
    def under_way(self) -> bool:
        return self.state in (State.WAITING, State.RUNNING)

    @property
    def holds_uploads(self) -> bool:
        return self.under_way and "uploads" in self.options

    @property
    def folder(self) -> Path:
        return job_results.jobs_folder() / self.id

    @property
    def report(self) -> Result:
        return Result(self.id, job_results.REPORT)

    @property
    def archive(self) -> Result:
        return Result(self.id, job_results.ARCHIVE)

    @property
    def summary(self) -> Result:
        return Result(self.id, job_results.SUMMARY)

    @property
    def left_out(self) -> set[str]:
        """Those who have made it start again twice. It finishes without them."""
        return {person for person, times in Counter(self.restarted_by).items() if times > 1}
