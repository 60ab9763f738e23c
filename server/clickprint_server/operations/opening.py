"""Opening a deployment folder for a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flask import Flask

from clickprint.system import IS_POSIX
from clickprint_server.core import files
from clickprint_server.core.clock import system_clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import Deployment
from clickprint_server.storage import database
from clickprint_server.storage.keys import KeyStore
from clickprint_server.web.app import bare_app, create_app


@contextmanager
def opened(root: Path) -> Iterator[Deployment]:
    """Work on a deployment folder from a command: inside the block, every service can be called."""
    deployment = Deployment.open(root)
    with in_use(deployment), _working_in(create_app(deployment, web=False)):
        yield deployment


@contextmanager
def connected(deployment: Deployment) -> Iterator[None]:
    """As `opened`, for a deployment that may be broken: nothing is checked, migrated or replayed."""
    with _working_in(bare_app(deployment, system_clock)):
        yield


@contextmanager
def in_use(deployment: Deployment) -> Iterator[None]:
    """Wait for a restore or a move that is under way, and keep one from starting."""
    keys = KeyStore(deployment.keys_dir)
    # Lost keys are reported as such, and not as a lock that cannot be made.
    keys.secret("log")
    with files.locked(keys.lock_path("in-use"), shared=True):
        yield


def require_posix() -> None:
    """Call this before importing `serve`, since gunicorn cannot even be imported on Windows."""
    if not IS_POSIX:
        raise RefusedError(
            "Serving needs Linux or macOS, so on Windows use WSL or Docker; every other command works here, "
            "and so does `clickprint demo --no-serve`."
        )


@contextmanager
def _working_in(app: Flask) -> Iterator[None]:
    with app.app_context(), database.failures_explained():
        try:
            yield
        finally:
            database.close()
