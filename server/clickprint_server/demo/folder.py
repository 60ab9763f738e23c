"""The demo's deployment folder: made and analysed once, then reused."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from clickprint_consent.starters import EXAMPLE
from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.demo import experiment
from clickprint_server.demo.history import ACTOR, DAYS, PEOPLE, live_through
from clickprint_server.operations.creation import create_deployment
from clickprint_server.operations.opening import opened
from clickprint_server.services.exports.exporting import export_study
from clickprint_server.services.jobs.running import run_now
from clickprint_server.services.monitoring import coverage
from clickprint_server.services.studies.versions import pick_study
from clickprint_server.storage import job_results

_SETTINGS = {
    "study": {"name": "Demo with simulated participants"},
    # Without a wait for review, one's own browsing shows within seconds.
    "capture": {"review_minutes": 0},
    "form": {
        "payment": {
            "en": "Nobody is paid in this demo; its payments are simulated.",
            "de": "In dieser Demo wird niemand bezahlt; die Zahlungen sind simuliert.",
        }
    },
    "payments": {"amount": 20, "days": DAYS},
}


class DemoFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.export = root / "export"
        self.effect = root / "experiment" / "effect.html"
        self.extension = root / "extension"
        self._summary = root / "demo.json"
        """Written last, so it marks a demo that is whole."""

    @property
    def report(self) -> Path:
        return self.root / self.summary()["report"]

    def summary(self) -> dict[str, str]:
        """The search's ``verdict`` and ``report``, the ``effect``, and a participant's ``recovery_code``."""
        return dict(json.loads(self._summary.read_text(encoding="utf-8")))

    def prepare(self, progress: Callable[[str], None]) -> None:
        if self._summary.exists():
            progress(f"Using the demo in {self.root}. Delete that folder to start afresh.")
            if self.report.name == job_results.REPORT:
                # Format 1 pointed into the job's own folder, which is now encrypted.
                with opened(self.root):
                    self._finish(self.summary(), self.report.parent.name)
            return
        if self.root.exists() and any(self.root.iterdir()):
            raise RefusedError(
                f"{self.root} holds something other than a demo; choose a new folder with --dir."
            )
        try:
            self._make(progress)
        except BaseException:
            shutil.rmtree(self.root, ignore_errors=True)
            raise

    def _make(self, progress: Callable[[str], None]) -> None:
        progress(f"Enrolling {PEOPLE} simulated participants, and uploading {DAYS} days of their browsing…")
        deployment = create_deployment(self.root, EXAMPLE, _SETTINGS, experiment.SETTINGS)
        person = live_through(deployment, until=clock.system_clock())
        with opened(self.root):
            progress("Exporting…")
            export_study(pick_study(None), self.export, ACTOR)
            progress("Comparing the arms of their experiment…")
            effect = experiment.compare_arms(self.export, self.effect)
            progress("Searching for the number of sessions that identifies them…")
            # As a job, the report shows in the console, and goes when somebody in it is erased.
            search = run_now(pick_study(None), "search", ACTOR)
            coverage.catch_up()
            summary = {
                "verdict": search.summary.read_bytes().decode().partition("\n\n")[0],
                "effect": effect,
                "recovery_code": person.recovery_code,
            }
            self._finish(summary, search.id)

    def _finish(self, summary: dict[str, str], job_id: str) -> None:
        """Put the search's report where a browser can open it, and write the summary."""
        report, copy = job_results.Result(job_id, job_results.REPORT), job_results.open_copy(job_id)
        if report.exists():
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(report.read_bytes())
        summary |= {"report": copy.relative_to(current_deployment().root).as_posix()}
        self._summary.write_text(json.dumps(summary), encoding="utf-8")
