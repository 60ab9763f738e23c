"""Fixtures for every suite, and the rule that nothing is skipped in CI."""

import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from clickprint_server.cli import main
from tests import caches

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FIRST = (
    # These compile most of Numba's functions, which workers that came to them together would each do.
    "analysis/aggregation/test_analyses.py",
    "analysis/attribution/test_algorithms.py",
    # Long files go before short ones, so that no worker is left to finish alone.
    "browser/",
    "journeys/",
    "server/",
)

# On tables this small, the numerical libraries' threads only spin, and take a core from the next worker.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure():
    caches.share_between_apps()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from walking, again and again, all that the tests import."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(200_000)
        gc.enable()


def pytest_collection_modifyitems(items):
    def turn(item):
        path = item.nodeid.removeprefix("tests/")
        return next((place for place, start in enumerate(FIRST) if path.startswith(start)), len(FIRST))

    items.sort(key=turn)


def _fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of published browsing data, which is not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the published data sets in ../shared/data (see CONTRIBUTING.md)")
    return SHARED_DATA


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run `clickprint` with these arguments, in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run
