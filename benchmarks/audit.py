"""The consent log: what an append costs as the log grows, and how long a large bundle takes to verify.

The log is built by the collector's own code, in a real deployment. Each simulated person agrees,
connects a browser, pauses, resumes and deletes, and every tenth one stops. The bundle is verified by the
command, and as a zip by the board's packet in each browser, from a file: address.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import psutil
import sqlalchemy as sa

from clickprint_consent.entries import EntryKind
from clickprint_server.core import clock
from clickprint_server.core.tokens import readable_code
from clickprint_server.operations.opening import opened
from clickprint_server.operations.packet.document import write_packet
from clickprint_server.services.consent import log
from clickprint_server.services.studies.versions import offered_version, pick_study
from clickprint_server.storage.database import db
from clickprint_server.storage.keys import current_keys
from tests.browser import drivers
from tests.browser.packet import Packet
from tests.rig.studies import CLICKPRINT, make_study

STUDY = "main"
TIMED_APPENDS = 256

Planned = tuple[EntryKind, dict[str, Any]]


def planned_entries(version: str) -> Iterator[Planned]:
    for number in count():
        person = {"participant": readable_code(3)}
        current_keys().create(person["participant"])
        agreed = {"version": version, "language": "en", "choices": {"share": number % 2 == 0}}
        yield EntryKind.CONSENT, person | agreed | {"signed": False, "rehearsal": False}
        yield EntryKind.DEVICE_PAIRED, person | {"device": os.urandom(8).hex()}
        for kind in (EntryKind.PAUSE, EntryKind.RESUME, EntryKind.DELETION):
            yield kind, person
        if number % 10 == 0:
            yield EntryKind.STOP, person


def append_cost(planned: Iterator[Planned]) -> dict[str, float]:
    """Each append in a durable transaction of its own, at the log's present size."""
    size, seconds, cpu = log.size(STUDY), [], 0.0
    statements: list[int] = []

    def note(*_: Any) -> None:
        statements[-1] += 1

    batch = list(islice(planned, TIMED_APPENDS))
    sa.event.listen(db.engine, "before_cursor_execute", note)
    for kind, details in batch:
        statements.append(0)
        start, cpu_start = time.perf_counter(), time.process_time()
        log.append(STUDY, kind, log.PARTICIPANT, **details)
        seconds.append(time.perf_counter() - start)
        cpu += time.process_time() - cpu_start
    sa.event.remove(db.engine, "before_cursor_execute", note)
    return {
        "entries": size,
        "median_ms": round(statistics.median(seconds) * 1000, 2),
        "cpu_ms": round(cpu / len(batch) * 1000, 2),
        "most_statements": max(statements),
    }


def timed_command(*arguments: object) -> dict[str, float]:
    """A whole command, from the interpreter's start."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, cpu_start = time.perf_counter(), cpu()
    subprocess.run([*CLICKPRINT, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return {"seconds": round(time.perf_counter() - start, 2), "cpu_seconds": round(cpu() - cpu_start, 2)}


def timed_packet(browser: str, packet: Path, bundle: Path) -> dict[str, float]:
    """From choosing the zip to the verdict, with the CPU time of all the browser's processes."""
    with TemporaryDirectory() as profile, getattr(drivers, browser)(profile) as driver:
        page = Packet(driver, packet)
        processes = psutil.Process(driver.service.process.pid).children(recursive=True)
        start, before = time.perf_counter(), {process: sum(process.cpu_times()[:2]) for process in processes}
        verdict = page.choose(bundle)
        seconds = time.perf_counter() - start
        cpu = sum(
            sum(process.cpu_times()[:2]) - used for process, used in before.items() if process.is_running()
        )
    if not verdict.startswith("SOUND"):
        raise click.ClickException(f"{browser}: {verdict}")
    return {"seconds": round(seconds, 2), "cpu_seconds": round(cpu, 2)}


def measure(root: Path, entries: int) -> dict[str, Any]:
    folder, bundle, appends = make_study(root / "deployment"), root / "bundle", []
    packet = root / "packet.html"
    with opened(folder):
        write_packet(pick_study(STUDY), packet, log.SYSTEM)
        planned = planned_entries(offered_version(pick_study(STUDY)).digest)
        for size in (entries // 1000, entries // 100, entries // 10, entries):
            click.echo(f"Growing the log to {size:,} entries", err=True)
            common = {"at": clock.now(), "actor": log.PARTICIPANT}
            missing = islice(planned, max(size - log.size(STUDY), 1))
            log.extend(STUDY, [{"kind": kind.value} | common | details for kind, details in missing])
            appends.append(append_cost(planned))
        total = log.size(STUDY)
    timed = {
        "bundle": timed_command("audit", "bundle", "--dir", folder, "--out", bundle),
        "verify": timed_command("audit", "verify", bundle, "--earlier", bundle),
    }
    zipped = Path(shutil.make_archive(str(bundle), "zip", bundle))
    timed |= {browser: timed_packet(browser, packet, zipped) for browser in drivers.BROWSERS}
    return {"appends": appends, "entries": total, **timed, "load_average": round(os.getloadavg()[0], 1)}


@click.command(help=__doc__)
@click.option("--entries", type=click.IntRange(min=1000), default=100_000, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def main(entries: int, as_json: bool) -> None:
    with TemporaryDirectory() as root:
        figures = measure(Path(root), entries)
    if as_json:
        click.echo(json.dumps(figures))
        return
    line = "append at {entries:>9,}: {median_ms} ms, {cpu_ms} ms of CPU, {most_statements} statements"
    for cost in figures["appends"]:
        click.echo(line.format(**cost))
    for command in ("bundle", "verify", *drivers.BROWSERS):
        cost = figures[command]
        click.echo(
            f"{command} {figures['entries']:,} entries: {cost['seconds']} s, {cost['cpu_seconds']} s of CPU"
        )
    click.echo(f"load average: {figures['load_average']}")


if __name__ == "__main__":
    main()
