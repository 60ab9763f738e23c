"""Four simulated weeks of a study, lived through the real pages and API under a clock of their own."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pandas as pd
from flask import Flask

from clickprint.simulation import simulate
from clickprint_consent.starters import change_study
from clickprint_consent.states import DAY_MS
from clickprint_server.core import clock
from clickprint_server.core.settings import Deployment
from clickprint_server.demo.browsing import events_for
from clickprint_server.demo.experiment import with_more_news
from clickprint_server.operations.scripted import ScriptedDevice, ScriptedPerson
from clickprint_server.services.exports.exporting import export_study
from clickprint_server.services.studies import versions
from clickprint_server.services.studies.policies import capture_for
from clickprint_server.storage import database
from clickprint_server.web.app import create_app

ACTOR = "demo"
PEOPLE = 14
DAYS = 28

_AMENDMENT_DAY, _EXPORT_DAY, _WITHDRAWAL_DAY = 14, 20, 22
_AMENDMENT = {"capture": {"site_rules": [{"sites": ["wikipedia.org"], "url_detail": "path"}]}}
_PAUSED_DAYS, _SILENT_FROM = range(9, 13), 24
_CHOICES = ["share"]


@dataclass
class _Simulated:
    person: ScriptedPerson
    device: ScriptedDevice
    unsent: pd.DataFrame
    opened: set[str] = field(default_factory=set)

    def send_browsing(self, *, paused: bool) -> None:
        """Check in as an extension would, and upload the visits since the last time."""
        state = self.device.check_in(paused=paused).get_json()
        grant = state.get("grant")
        ago = (clock.as_datetime(self.device.now()) - self.unsent["time"]).dt.total_seconds()
        # A visit that is under way ends now. Sent later, it could fall under a grant that began after it.
        visits = self.unsent.assign(dwell=self.unsent["dwell"].clip(upper=ago))[ago > 0]
        self.unsent = self.unsent[ago <= 0]
        if grant and len(visits) and not paused:
            with self.person.app.app_context():
                events = events_for(visits, capture_for(grant["policy"])).astype(object)
            rows = events.where(events.notna(), None).to_dict("records")
            answer = self.device.upload(rows, grant=grant["id"])  # type: ignore[arg-type]
            if answer.status_code != 200:
                raise RuntimeError(f"The collector refused simulated browsing: {answer.text}")
        for notice in state.get("notices", ()):
            if notice["kind"] in ("survey", "message") and notice["id"] not in self.opened:
                self._open(notice)

    def _open(self, notice: dict[str, str]) -> None:
        self.opened.add(notice["id"])
        self.person.browser.get(urlsplit(notice["url"]).path)
        if notice["kind"] == "message":
            self.unsent = with_more_news(self.unsent)


def live_through(deployment: Deployment, *, until: int) -> ScriptedPerson:
    """Play the study up to ``until``, and return a participant who is still taking part."""
    now = until - DAYS * DAY_MS
    app = create_app(deployment, clock=lambda: now)
    with app.app_context():
        with database.writing():
            versions.pick_study(None).simulated = True
        _put_in_force(protocol="DEMO-1")

    visits = simulate(PEOPLE, DAYS, end=clock.as_datetime(until).replace(tzinfo=None).isoformat())
    visits = visits[visits["time"] > clock.as_datetime(now)]
    cast = [
        _enrol(app, own, shares=place % 4 != 3)
        for place, (_, own) in enumerate(visits.groupby("participant"))
    ]
    steady, stopping, erasing, pausing, falling_silent, *_ = cast
    for day in range(1, DAYS + 1):
        now += DAY_MS
        for simulated in cast:
            if simulated is not falling_silent or day < _SILENT_FROM:
                simulated.send_browsing(paused=simulated is pausing and day in _PAUSED_DAYS)
        if day == _AMENDMENT_DAY:
            _amend(app, deployment, agreeing=cast[:-2])
        elif day == _EXPORT_DAY:
            with app.app_context():
                export_study(versions.pick_study(None), deployment.root / "interim-export", ACTOR)
        elif day == _WITHDRAWAL_DAY:
            stopping.person.sign_in().submit("/me/withdraw", "/me/stop")
            erasing.person.sign_in().submit("/me/erase")
    with app.app_context():
        database.close()
    return steady.person


def _put_in_force(*, protocol: str) -> None:
    study = versions.pick_study(None)
    versions.approve(study, ACTOR, protocol=protocol, on=clock.as_date(clock.now()))
    versions.activate(study, ACTOR)


def _enrol(app: Flask, visits: pd.DataFrame, *, shares: bool) -> _Simulated:
    person = ScriptedPerson(app).join("/join/main", choices=_CHOICES if shares else [])
    return _Simulated(person, person.pair(), visits)


def _amend(app: Flask, deployment: Deployment, *, agreeing: list[_Simulated]) -> None:
    """Widen the capture policy, which needs everybody's consent again."""
    with app.app_context():
        change_study(deployment.studies_dir / versions.pick_study(None).id, _AMENDMENT)
        versions.sync_studies()
        _put_in_force(protocol="DEMO-1, amendment 1")
    for simulated in agreeing:
        simulated.person.sign_in().submit("/me/amendment", decision="agree", choices=_CHOICES)
