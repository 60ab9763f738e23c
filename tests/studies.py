"""Deployments for tests: on disk, and under real gunicorn."""

from functools import partial

import pytest

from clickprint_server.services.studies.versions import sync_studies
from tests.forking import Forked
from tests.rig import studies
from tests.rig.processes import wait_for
from tests.rig.studies import Collector, activate_study, further_study, make_study

__all__ = [
    "Collector",
    "amend",
    "further_study",
    "make_study",
    "only_sqlite",
    "running_study",
    "serving",
    "wait_for",
]

only_sqlite = pytest.mark.parametrize("dialect", ["sqlite"])
serving = partial(studies.serving, launch=Forked)


def amend(app):
    """Approve and activate the study's files as they are now."""
    with app.app_context():
        sync_studies()
        activate_study()


def running_study(folder, **sections):
    """A new, active study under gunicorn, for a `with` block."""
    return serving(make_study(folder, **sections))
