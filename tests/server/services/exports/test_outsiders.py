"""What an outsider gets by default, the kind of data as a term, and the privacy budget."""

import json

import pytest

from clickprint_consent.record.verification import verify
from clickprint_consent.starters import change_study
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.audit import record
from clickprint_server.services.consent import log
from clickprint_server.services.jobs import running
from clickprint_server.storage import database
from tests.analysis.privacy.browsing import everything_in
from tests.server.browsing import browse
from tests.server.scenes import amend, logged, on_study, words
from tests.server.services.exports.exporting import (
    NO_CEILING,
    browsing_person,
    erase,
    export,
    registered,
    rows,
)
from tests.server.staff import CONSOLE, staff_member
from tests.studies import only_sqlite

pytestmark = only_sqlite
JOBS = f"{CONSOLE}/jobs"
# So large an ε lets six people do for the 150 that the default needs.
SMALL_PUBLIC = {"privacy_budget": 700, "profiles": {"paper": {"base": "public", "epsilon": 300}}}


def gets(kind):
    return [{"name": "share", "who": "Researchers", "gets": kind}]


def problems(app, out, *entries):
    with app.app_context():
        log.extend("main", list(entries))
    on_study(app, record.write_bundle, out)
    return verify(out).problems


@pytest.mark.parametrize("hours", [0, 10], ids=["matched", "unmatched by chance, across midnight"])
def test_an_outsider_gets_measures_under_the_default_ceiling_and_no_visits(
    app, clock, cli, folder, tmp_path, hours
):
    clock.advance_to_morning()
    clock.advance(minutes=60 * hours)
    for count in range(1, 7):
        browsing_person(app, clock, *["bbc.com"] * count**2, sessions=2, choices=["share"])
    request = ["export", "--dir", folder, "--out", tmp_path / "o", "--recipient=A lab", "--purpose=A paper"]
    refused = cli(*request)
    assert refused.status == 2
    assert "ceiling for outside recipients is 25.0%" in refused.err
    assert "What would pass: the profile aggregate." in refused.err
    assert "lets this recipient get measures, and not visits" in cli(*request, "--profile=genres").err
    assert "sensitive" in cli(*request, "--genre=health").err
    assert not registered(app)

    change_study(folder / "studies" / "main", {"exports": NO_CEILING})
    assert "not visits" in cli(*request, "--profile=genres").err  # a ceiling is not consent
    manifest = cli(*request, "--genre=news", "--json").json
    assert (manifest["profile"], manifest["settings"]["classes"]) == ("measures", ["all", "news"])
    assert "bbc.com" not in everything_in(tmp_path / "o")
    assert export(app, tmp_path / "own").manifest["profile"] == "deidentified"


@pytest.mark.study(exports=NO_CEILING, recipients=gets("measures"))
def test_visits_go_out_only_under_a_yes_to_visits_and_the_verifier_knows(app, clock, tmp_path):
    silent, agreeing = (browsing_person(app, clock, "a.com", choices=["share"]) for _ in range(2))
    clock.advance(seconds=1)
    assert amend(app, recipients=gets("visits")) == "reconsent"
    assert "could get more detailed data" in words(agreeing.sign_in().get("/me/amendment"))
    agreeing.submit("/me/amendment", decision="agree", choices=["share"])
    agreeing.device.upload(browse(clock, "b.com", "c.com"))
    assert len(rows(export(app, tmp_path / "visits", profile="genres", recipient="A lab"))) == 2
    assert len(rows(export(app, tmp_path / "measures", recipient="A lab"), "participants")) == 2

    amend(app, recipients=gets("totals"))
    with pytest.raises(RefusedError, match="get totals, and not measures"):
        export(app, tmp_path / "none", recipient="A lab")
    amend(app, recipients=gets("visits"))
    forged = logged(app, "export")[0] | {"export": "another", "participants": [silent.id]}
    [problem] = problems(app, tmp_path / "bundle", forged)
    assert f"{silent.id} to the group share, which they had not allowed for visits" in problem


@pytest.mark.study(exports=NO_CEILING)
def test_measures_from_the_console_are_registered_and_reached_by_a_notice(app, clock, cli, folder, tmp_path):
    ann, _ = (browsing_person(app, clock, "bbc.com", sessions=2, choices=["share"]) for _ in range(2))
    analyst, form = staff_member(app, "analyst"), {"recipient": "A lab", "purpose": "A paper"}
    assert (
        "Use the profile public"
        in analyst.submit(JOBS, f"{JOBS}/exports", **form, **{"export-epsilon": 1}).text
    )
    job = analyst.submit(JOBS, f"{JOBS}/exports", **form, **{"export-genres": "news"}).request.path
    with app.app_context():
        running.run_waiting()
    assert "daily rates of 2 people in 2 classes" in words(analyst.get(job))
    entry = words(analyst.get(f"{CONSOLE}/register/{registered(app)[0]}"))
    assert ("Matched over time" in entry, "Unique" in entry) == (True, False)
    assert "A few figures about each person" in words(ann.sign_in().get("/me/data"))

    shared = export(app, tmp_path / "o", recipient="A lab")
    erase(app, ann)
    cli("exports", "notices", "--dir", folder, "--out", tmp_path / "mail")
    notice = tmp_path / "mail" / f"notice-{shared.id}.1.json"
    assert "4 from measures" in cli("apply-notice", notice, shared.folder).out
    assert json.loads(notice.read_text())["pseudonyms"][0] not in everything_in(shared.folder)


@pytest.mark.study(exports=SMALL_PUBLIC)
def test_the_budget_holds_through_the_console_an_erasure_and_the_verifier(app, clock, cli, folder, tmp_path):
    people = [browsing_person(app, clock, "bbc.com") for _ in range(6)]
    with pytest.raises(ValueError, match="too few people"):
        export(app, tmp_path / "few", profile="public")
    first = export(app, tmp_path / "first", profile="paper")
    assert "spent ε = 300 of its privacy budget of 700" in str(first)
    assert not {"consent_versions", "missing", "detail"} & set(first.manifest)

    analyst = staff_member(app, "analyst")
    # Each is within the budget when it is asked for.
    jobs = [
        analyst.submit(JOBS, f"{JOBS}/exports", profile="paper", purpose=text).request.path for text in "ab"
    ]
    with app.app_context():
        running.run_waiting()
    erase(app, people[0])
    outcomes = [words(analyst.get(job)) for job in jobs]
    assert sorted("Give --epsilon 100 or less" in page for page in outcomes) == [False, True]
    assert any("differentially private tables" in page for page in outcomes)
    assert "600 of 700" in words(analyst.get(f"{CONSOLE}/register"))
    assert "No notice is waiting" in cli("exports", "notices", "--dir", folder).out

    forged = logged(app, "export")[0] | {"export": "another", "participants": []}
    [problem] = problems(app, tmp_path / "bundle", forged)
    assert "to 900, past the study's budget" in problem


@pytest.mark.study(exports=SMALL_PUBLIC)
def test_a_restore_gives_no_budget_back(app, clock, cli, folder, tmp_path):
    for _ in range(6):
        browsing_person(app, clock, "bbc.com")
    assert cli("backup", "--dir", folder, "--out", tmp_path / "before.zip").status == 0
    request = ["export", "--dir", folder, "--profile=public", "--epsilon=400", "--out"]
    assert cli(*request, tmp_path / "first").status == 0
    with app.app_context():
        database.close()
    assert cli("restore", tmp_path / "before.zip", "--dir", folder, "--yes").status == 0
    assert "has spent ε = 400" in cli(*request, tmp_path / "second").err
    assert not (tmp_path / "second").exists()
