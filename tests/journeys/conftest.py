import pytest

from clickprint_server.core.settings import Deployment
from clickprint_server.storage import database
from clickprint_server.web.app import create_app
from tests.journeys.recipes import settings_of, use_clock
from tests.server.conftest import Clock
from tests.studies import make_study


@pytest.fixture
def recipe_study(request, tmp_path, monkeypatch):
    """The app and the clock of a study with the settings of the module's `RECIPE`, in the folder `study`."""
    clock = Clock()
    clock.advance_to_morning()
    use_clock(monkeypatch, clock)
    monkeypatch.chdir(tmp_path)
    folder = make_study(tmp_path / "study", **settings_of(request.module.RECIPE))
    app = create_app(Deployment.open(folder), clock=clock)
    yield app, clock
    with app.app_context():
        database.close()
