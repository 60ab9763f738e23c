"""Timing one piece of work in a process of its own, which is ended if it takes too long."""

import multiprocessing
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import orjson
from joblib.externals.loky import get_reusable_executor

Work = Callable[[], object]


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable[[], Work]
    """Gives the work to time. It is not timed itself. Text that the work returns is noted."""


@dataclass(frozen=True)
class Timed:
    seconds: float | None = None
    cpu_seconds: float | None = None
    command_megabytes: float | None = None
    """The peak memory of the process that the work started, if it started one."""
    note: str | None = None


def measure(case: Case, limit: int) -> Timed:
    reading, writing = os.pipe()
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        _work(case, limit, writing)
    os.close(writing)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        os.close(reading)
        return Timed(note=f"over {limit} s" if status == -signal.SIGKILL else "failed")
    with os.fdopen(reading, "rb") as report:
        return Timed(*orjson.loads(report.readline()))


def _work(case: Case, limit: int, report: int) -> NoReturn:
    try:
        # A group of its own, so that the limit ends whatever the work has started too.
        os.setpgid(0, 0)
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(0, signal.SIGKILL))
        signal.alarm(limit)
        work = case.prepare()
        signal.alarm(limit)
        started, cpu = time.perf_counter(), sum(os.times()[2:4]) + time.process_time()
        said = work()
        seconds = time.perf_counter() - started
        if multiprocessing.active_children():  # joblib's workers are counted once they have ended
            get_reusable_executor(reuse=True).shutdown()
        cpu = sum(os.times()[2:4]) + time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
        # A new process starts out with its parent's figure, which says nothing about the command.
        peak = peak if peak > 1.05 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024 else 0
        note = said if isinstance(said, str) else None
        os.write(report, orjson.dumps([round(seconds, 3), round(cpu, 3), peak or None, note]) + b"\n")
        os._exit(0)
    except BaseException:
        traceback.print_exc(limit=-2)
    finally:
        os._exit(1)
