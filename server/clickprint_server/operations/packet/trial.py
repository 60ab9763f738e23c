"""A throwaway deployment with copies of a study, in which the packet's example participants take part."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clickprint_consent.policy import CapturePolicy
from clickprint_consent.starters import change_study
from clickprint_consent.study_file import STUDY_FILE
from clickprint_consent.terms import Terms, digest
from clickprint_server.core import clock
from clickprint_server.core.settings import Deployment, SettingsSchema
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.studies import versions
from clickprint_server.storage import database
from clickprint_server.storage.keys import KeyStore
from clickprint_server.storage.tables.studies import Policy, Study
from clickprint_server.web.app import create_app

ACTOR = "packet"


class Sandbox:
    """The deployment. Its clock is ``ahead`` of the real one, so that example visits can take some time."""

    def __init__(self, root: Path, original: Path) -> None:
        # Not `Deployment.open`, where the environment could point the copy at the real database.
        self._deployment = Deployment(root, SettingsSchema().load({}))
        KeyStore(self._deployment.keys_dir).initialise()
        self._original, self._numbers, self.ahead = original, count(1), 0
        self.app = create_app(self._deployment, clock=lambda: clock.system_clock() + self.ahead)
        # Without the middleware, which would put these requests in a running collector's log and metrics.
        del self.app.wsgi_app
        # A page that fails must not just be missing from the packet.
        self.app.config["PROPAGATE_EXCEPTIONS"] = True

    def trial(self, language: str) -> "Trial":
        copy = shutil.copytree(self._original, self._deployment.studies_dir / f"copy-{next(self._numbers)}")
        change_study(copy, {"recruiting": {"mode": "open", "cap": 100}})
        return Trial(self, copy, language)


class Trial:
    """One copy of the study, for visitors who read one language."""

    def __init__(self, sandbox: Sandbox, folder: Path, language: str) -> None:
        self.sandbox, self.app, self.folder, self.language = sandbox, sandbox.app, folder, language
        self.link = f"/join/{folder.name}"

    @property
    def study(self) -> Study:
        return versions.pick_study(self.folder.name)

    def change(self, **sections: Any) -> None:
        change_study(self.folder, sections)
        with self.app.app_context():
            versions.sync_studies(only=self.folder.name)

    @contextmanager
    def changed(self, **sections: Any) -> Iterator[None]:
        """As `change`, for the length of the block."""
        before = (self.folder / STUDY_FILE).read_bytes()
        self.change(**sections)
        yield
        (self.folder / STUDY_FILE).write_bytes(before)
        self.change()

    def activate(self, amendment: str | None = None) -> Terms:
        """The copy is activated whatever its files lack, so that the screens are those of an open study."""
        with self.app.app_context():
            versions.sync_studies(only=self.folder.name)
            study, today = self.study, clock.as_datetime(clock.now()).date()
            with database.writing():
                if draft := versions.unapproved_draft(study):
                    draft.shortcomings = []
            versions.approve(study, ACTOR, protocol="EXAMPLE", on=today, amendment=amendment)
            return versions.activate(study, ACTOR).terms

    def start_from(self, terms: Terms, policy: CapturePolicy) -> None:
        """Make these the active terms, so that the files are an amendment of them."""
        self.activate()
        with self.app.app_context(), database.writing():
            database.db.session.merge(Policy(digest=policy.digest, content=policy.to_dict()))
            database.db.session.flush()
            active = versions.offered_version(self.study)
            active.terms, active.digest, active.policy_digest = dict(terms), digest(terms), policy.digest

    def visitor(self) -> ScriptedPerson:
        person = ScriptedPerson(self.app)
        person.browser.environ_base["HTTP_ACCEPT_LANGUAGE"] = self.language
        return person

    def participant(self, terms: Terms, query: str = "") -> ScriptedPerson:
        """Somebody who has answered every question, ticked every box and agreed."""
        answers = {f"answer-{number}": asked["correct"] for number, asked in enumerate(terms["questions"], 1)}
        ticked = [choice["name"] for choice in terms["choices"]]
        return self.visitor().join(self.link + query, signature="An example name", choices=ticked, **answers)


@contextmanager
def sandbox_for(study_folder: Path) -> Iterator[Sandbox]:
    with TemporaryDirectory() as temporary:
        sandbox = Sandbox(Path(temporary), study_folder)
        try:
            yield sandbox
        finally:
            with sandbox.app.app_context():
                database.close()
