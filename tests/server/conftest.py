"""A real app on a fresh deployment for each test and each database, with a clock that the test moves."""

import shutil

import pytest

from clickprint_server.core.clock import system_clock
from clickprint_server.core.settings import Deployment, write_settings
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.storage import database
from clickprint_server.web.app import create_app
from tests.rig.postgres import programs, running_postgres
from tests.studies import make_study


@pytest.fixture(autouse=True)
def unrendered_figures(monkeypatch):
    """Rendering takes most of a small export's time, and the analysis tests and the journeys cover it."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


class Clock:
    def __init__(self):
        self.now = system_clock()

    def __call__(self):
        return self.now

    def advance(self, *, days=0, minutes=0, seconds=0):
        self.now += int(((days * 1440 + minutes) * 60 + seconds) * 1000)

    def advance_to_morning(self):
        """For a test whose hours must fall on one day, at whatever time it is run."""
        self.advance(minutes=1440 + 8 * 60 - self.now // 60_000 % 1440)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def postgres():
    if programs() is None:
        pytest.skip("needs PostgreSQL: apt-get install postgresql")
    with running_postgres(durable=False) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def dialect(request):
    """`-k sqlite` picks one database. `@only_sqlite` does so for a test that the database cannot affect."""
    return request.param


@pytest.fixture
def new_database(request, dialect):
    """Make a database for this test, and return its URL. SQLite needs none."""
    if dialect == "sqlite":
        yield lambda **_: None
        return
    server, urls = request.getfixturevalue("postgres"), []

    def create(**options):
        urls.append(server.create_database(**options))
        return urls[-1]

    yield create
    for url in urls:
        server.drop_database(url)


@pytest.fixture(scope="session")
def templates():
    """The deployments that tests copy, by database and study file."""
    return {}


@pytest.fixture
def folder(request, tmp_path, tmp_path_factory, templates, dialect, new_database):
    """A deployment with an active study. `@pytest.mark.study(capture={...})` changes its study.toml."""
    marker = request.node.get_closest_marker("study")
    sections = marker.kwargs if marker else {}
    key = (dialect, repr(sections))
    if key not in templates:
        url = None if dialect == "sqlite" else request.getfixturevalue("postgres").create_database()
        root = tmp_path_factory.mktemp("template") / "deployment"
        templates[key] = make_study(root, database_url=url, **sections), url
    template, url = templates[key]
    folder = shutil.copytree(template, tmp_path / "deployment")
    if url:
        write_settings(folder, database_url=new_database(copy_of=url))
    return folder


@pytest.fixture
def start_app(clock, new_database):
    """Start an app on a folder, as a restart would. It is closed before its database is dropped."""
    apps = []

    def start(folder):
        apps.append(create_app(Deployment.open(folder), clock=clock))
        apps[-1].testing = True
        return apps[-1]

    yield start
    for app in apps:
        with app.app_context():
            database.close()


@pytest.fixture
def app(folder, start_app):
    return start_app(folder)


@pytest.fixture
def person(app):
    return ScriptedPerson(app).join("/join/main")


@pytest.fixture
def device(person):
    return person.pair()


@pytest.fixture
def back_up(cli, folder, tmp_path):
    def run(name="backup.zip"):
        outcome = cli("backup", "--dir", folder, "--out", tmp_path / name)
        assert outcome.status == 0, outcome.err
        return tmp_path / name

    return run


@pytest.fixture
def restore(app, cli, folder):
    """Run `clickprint restore`. The app's connections are closed first, as a stopped collector's are."""

    def run(*arguments):
        with app.app_context():
            database.close()
        return cli("restore", *arguments, "--dir", folder, "--yes")

    return run
