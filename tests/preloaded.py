"""What the fork server of `tests.forking` does once, so that no collector has to."""

import gc
import tempfile
from pathlib import Path

import clickprint_server.operations.serve  # noqa: F401
from clickprint_server.core.settings import Deployment
from clickprint_server.storage import database
from clickprint_server.web.app import create_app
from clickprint_server.web.participant.preload import warm_up
from tests import caches
from tests.rig.studies import make_study

caches.share_between_apps()
with tempfile.TemporaryDirectory() as scratch:
    app = create_app(Deployment.open(make_study(Path(scratch) / "deployment")))
    warm_up(app)
    with app.app_context():
        database.close()
gc.freeze()
