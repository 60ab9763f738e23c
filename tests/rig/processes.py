"""Starting servers on loopback, waiting for them, and ending them."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psutil
import requests

Value = TypeVar("Value")


def wait_for(condition: Callable[[], Value | None], *, seconds: float = 30) -> Value:
    """Return the first true value of ``condition()``."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_serving(process: subprocess.Popen[bytes], url: str) -> None:
    def answers() -> bool:
        assert process.poll() is None, f"the server of {url} exited"
        with suppress(requests.RequestException):
            return requests.get(url, timeout=30).ok
        return False

    wait_for(answers, seconds=90)


def kill_group(process: subprocess.Popen[bytes]) -> None:
    """Kill a process that was started in a new session, and its children, as a power cut would.

    It returns once all have ended, and so have let go of their ports and locks.
    """
    children = []
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_for(lambda: all(_has_ended(child, process.pid) for child in children))


def _has_ended(child: psutil.Process, group: int) -> bool:
    """A zombie's other threads can still hold its files."""
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        is_gone = child.status() == psutil.STATUS_ZOMBIE and child.num_threads() == 1
        return is_gone or os.getpgid(child.pid) != group
    return True
