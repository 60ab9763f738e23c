"""Deployments on disk, and under real gunicorn."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from clickprint_consent.starters import EXAMPLE, write_study
from clickprint_server.core import clock
from clickprint_server.core.settings import current_deployment
from clickprint_server.operations.creation import create_deployment
from clickprint_server.operations.opening import opened
from clickprint_server.services.studies import versions

from .processes import free_port, kill_group, wait_until_serving

CLICKPRINT = (sys.executable, "-m", "clickprint_server.cli")

Log = IO[bytes] | int | None
Launch = Callable[[list[str], Log], subprocess.Popen[bytes]]


def make_study(
    folder: Path, *, active: bool = True, database_url: str | None = None, **sections: Any
) -> Path:
    """A deployment with the study `main`. Other keywords change study.toml: capture={"titles": True}."""
    create_deployment(folder, EXAMPLE, sections, database_url=database_url)
    if active:
        with opened(folder):
            activate_study()
    return folder


def further_study(slug: str, **sections: Any) -> None:
    """Add an active study to the open deployment."""
    write_study(current_deployment().studies_dir / slug, EXAMPLE, {"study": {"name": slug.title()}}, sections)
    versions.sync_studies(only=slug)
    activate_study(slug)


def activate_study(slug: str | None = None) -> None:
    study = versions.pick_study(slug)
    versions.approve(study, "test", protocol="TEST-1", on=clock.as_datetime(clock.now()).date())
    versions.activate(study, "test")


def spawn(arguments: list[str], log: Log) -> subprocess.Popen[bytes]:
    """Start `clickprint` in a session of its own."""
    return subprocess.Popen([*CLICKPRINT, *arguments], start_new_session=True, stdout=log, stderr=log)


class Collector:
    """`clickprint serve` on loopback. It keeps its port when it is started again."""

    def __init__(self, folder: Path, *arguments: str, log: Log = None, launch: Launch = spawn) -> None:
        self.folder, self.arguments, self.log, self.launch = folder, arguments, log, launch
        self.port = 0
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def join_url(self) -> str:
        return f"{self.origin}/join/main"

    def start(self) -> None:
        self.port = self.port or free_port()
        arguments = ["serve", "--dir", str(self.folder), "--port", str(self.port), *self.arguments]
        self.process = self.launch(arguments, self.log)
        wait_until_serving(self.process, f"{self.origin}/healthz")

    def stop(self) -> None:
        """Kill the master and its workers, as a power cut would."""
        if self.process:
            kill_group(self.process)
            self.process = None


@contextmanager
def serving(folder: Path, *arguments: str, log: Log = None, launch: Launch = spawn) -> Iterator[Collector]:
    collector = Collector(folder, *arguments, log=log, launch=launch)
    try:
        collector.start()
        yield collector
    finally:
        collector.stop()
