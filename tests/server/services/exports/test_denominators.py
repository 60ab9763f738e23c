"""Everybody, their days and the flow: what an export's figures are out of."""

import json

import pandas as pd
import pytest

import clickprint as cp
from clickprint.privacy import apply_notice
from clickprint_server.operations.scripted import ScriptedPerson
from clickprint_server.services.exports import notices, register
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.participants import Participant
from tests.journeys.recipes import use_clock
from tests.server.browsing import browse
from tests.server.scenes import amend
from tests.server.services.exports.exporting import NO_CEILING, browsing_person, erase, export, rows
from tests.studies import only_sqlite

waves = pytest.mark.study(exports={"waves": {"before": 0, "after": 2}})


@pytest.fixture
def people(app, clock):
    """One who browses, is quiet, pauses, browses and falls silent; one who is quiet; and one more."""
    clock.advance_to_morning()
    people = [ScriptedPerson(app).join("/join/main") for _ in range(3)]
    with app.app_context(), writing():
        for person, arm in zip(people, "xyy", strict=True):
            db.session.get_one(Participant, person.id).arm = arm
    busy, quiet = people[0].pair(), people[1].pair()
    for paused in (None, False, True, None):
        if paused is None:
            busy.upload(browse(clock, "bbc.co.uk", "shop.com"))
        else:
            busy.check_in(paused=paused)
        quiet.check_in()
        clock.advance(days=1)
    return people


@waves
def test_everybody_has_a_row_and_their_days_are_shifted_with_their_visits(
    app, people, folder, clock, cli, tmp_path, monkeypatch
):
    exported = export(app, tmp_path / "out")
    everybody, days, visits = (rows(exported, name) for name in ("participants", "days", "visits"))
    assert sorted(everybody[["arm", "status", "visits"]].to_numpy().tolist()) == [
        ["x", "active", 4], ["y", "active", 0], ["y", "active", 0]
    ]  # fmt: skip
    own = days[days["participant"] == visits["participant"][0]]
    assert own["state"].tolist() == ["browsing", "quiet", "paused", "browsing", "silent"]
    assert own["wave"].tolist() == ["before"] * 2 + ["after"] * 3
    assert own["day"][own["state"] == "browsing"].tolist() == list(visits["time"].dt.date.unique())
    assert (len(days), max(days["day"]).year < 2003) == (15, True)
    use_clock(monkeypatch, clock)
    options = ("--per", "wave", "--only", "genre", "news", "--json")
    for source in ([exported.folder], [exported.folder / "visits.csv"], ["--dir", folder]):
        summary = (
            pd.DataFrame(cli("summarize", *source, *options).json).dropna().sort_values("arm", kind="stable")
        )
        assert summary[["wave", "visits", "observed_days"]].to_numpy().tolist() == [
            ["before", 1, 2], ["after", 1, 1], ["before", 0, 2], ["after", 0, 2]
        ]  # fmt: skip


@only_sqlite
@waves
def test_measures_count_quiet_days_and_can_be_compared(app, people, tmp_path):
    exported = export(app, tmp_path / "out", profile="measures")
    assert not list(exported.folder.glob("days.*"))
    means = cp.compare_groups(exported.folder, "visits_per_day", only={"class": "news"}).means
    assert means["mean"].tolist() == [0.5, 0, 1, 0, 0.5, 0]


@only_sqlite
@pytest.mark.study(exports={"k": 2})
def test_totals_withhold_the_small_counts_of_the_flow(app, people, clock, tmp_path):
    browsing_person(app, clock, "bbc.co.uk")
    exported = export(app, tmp_path / "out", profile="aggregate")
    assert [row["people"] for row in exported.manifest["flow"] if row["step"] == "Agreed"] == [4, None, 2]
    assert not {"days.csv", "flow.csv"} & set(exported.manifest["files"])


@only_sqlite
def test_a_notice_reaches_the_days_the_stata_files_and_somebody_without_visits(app, people, tmp_path):
    exported = export(app, tmp_path / "out", stata=True)
    for person in people[:2]:
        erase(app, person)
    with app.app_context():
        notice = json.loads(notices.file_of(register.by_id(exported.id))[1])
    for _ in range(2):
        apply_notice(notice, exported.folder)
    assert len(notice["pseudonyms"]) == 2
    for path in exported.folder.iterdir():
        assert not any(name.encode() in path.read_bytes() for name in notice["pseudonyms"]), path.name
    assert len(rows(exported, "days")) == len(pd.read_stata(exported.folder / "days.dta")) == 5
    flow = pd.read_stata(exported.folder / "flow.dta")
    assert flow["people"].tail(6).tolist() == [2, 1, 1, 1, 0, 1]  # analysed, and still here: all, x and y


@only_sqlite
@pytest.mark.study(exports=NO_CEILING)
def test_a_recipient_learns_nothing_of_the_days_before_a_person_agreed_to_sharing(app, clock, tmp_path):
    clock.advance_to_morning()
    late, _never = (browsing_person(app, clock, "a.com") for _ in range(2))
    clock.advance(days=1)
    late.device.check_in()
    clock.advance(days=1)
    amend(app, recipients=[{"name": "share", "who": "Advertising firms"}])
    late.sign_in().submit("/me/amendment", decision="agree", choices=["share"])
    late.device.grant = late.device.check_in().get_json()["grant"]["id"]
    late.device.upload(browse(clock, "b.com"))
    exported = export(app, tmp_path / "out", profile="genres", recipient="A firm")
    assert rows(exported, "days")["state"].tolist() == ["silent", "silent", "browsing"]
    assert rows(exported, "flow").set_index("step")["people"]["Left out: no consent to this sharing"] == 1
