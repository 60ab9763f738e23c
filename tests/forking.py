"""Collectors that start quickly, as forks of a process that has already loaded the server.

A test that needs a new interpreter passes `launch=spawn` to `serving`.
"""

import multiprocessing
import os
import sys

from clickprint_server.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", "tests.preloaded"])


class Forked(_CONTEXT.Process):
    """`clickprint` with these arguments, in a session of its own. It answers as `subprocess.Popen` does."""

    def __init__(self, arguments, log):
        super().__init__(target=_run, args=(arguments, dict(os.environ), log and log.name))
        self.start()

    def poll(self):
        return self.exitcode

    def wait(self):
        self.join()


def _run(arguments, environment, log):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    if log:
        output = os.open(log, os.O_WRONLY | os.O_APPEND)
        os.dup2(output, sys.stdout.fileno())
        os.dup2(output, sys.stderr.fileno())
    sys.exit(main(arguments))
