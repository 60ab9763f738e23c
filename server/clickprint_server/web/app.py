"""The application factory."""

from collections.abc import Callable

from flask import Flask

from clickprint_server.core.clock import system_clock
from clickprint_server.core.settings import Deployment
from clickprint_server.services.recovery.effects import EFFECTS
from clickprint_server.services.recovery.startup import bring_up_to_date
from clickprint_server.storage import database
from clickprint_server.storage.keys import KeyStore
from clickprint_server.storage.ownership import Ownership


def create_app(deployment: Deployment, *, clock: Callable[[], int] = system_clock, web: bool = True) -> Flask:
    """An app on a deployment, with its schema migrated and its journal replayed."""
    app = bare_app(deployment, clock)
    app.secret_key = app.config["KEYS"].secret("cookies")
    if web:
        # Most commands serve no page, and start faster without them.
        from clickprint_server.web import setup

        setup.init_app(app)
    with app.app_context(), database.failures_explained():
        try:
            bring_up_to_date()
        except BaseException:
            database.close()
            raise
    return app


def bare_app(deployment: Deployment, clock: Callable[[], int]) -> Flask:
    """An app that has read nothing yet, and has no pages."""
    app = Flask(__name__)
    keys = KeyStore(deployment.keys_dir, deployment.key_backup_dir, Ownership(deployment.root))
    app.config.update(DEPLOYMENT=deployment, KEYS=keys, CLOCK=clock, EFFECTS=EFFECTS)
    database.init_app(app, deployment)
    return app
