"""Checking, approving, activating, amending and renewing a study in the console."""

from datetime import timedelta

import pytest

from clickprint_consent.starters import change_study
from clickprint_server.core.clock import as_date
from clickprint_server.operations.packet.document import write_packet
from clickprint_server.operations.scripted import ScriptedPerson
from tests.server.browsing import browse
from tests.server.staff import CONSOLE, log_bodies, staff_member
from tests.server.web.reading import text
from tests.server.web.sending import open_form
from tests.studies import make_study, only_sqlite

pytestmark = only_sqlite

PAGE = f"{CONSOLE}/approval"


@pytest.fixture
def administrator(app):
    return staff_member(app, "administrator", name="lead")


@pytest.fixture
def send(administrator, clock):
    def submit(step, **fields):
        return administrator.submit(PAGE, f"{PAGE}/{step}", **{"on": as_date(clock.now)} | fields)

    return submit


@pytest.fixture
def edit(folder):
    return lambda **sections: change_study(folder / "studies" / "main", sections)


def test_a_draft_is_rehearsed_approved_and_activated_under_its_account(tmp_path, start_app, clock):
    app = start_app(make_study(tmp_path / "draft", active=False))
    lead = staff_member(app, "administrator", name="lead")
    assert "Nobody has rehearsed" in text(lead.get(PAGE))
    ScriptedPerson(app).join("/join/main").pair().upload(browse(clock, "example.org"))
    assert "1 test person agreed, 1 connected a browser, and 1 sent visits" in text(lead.get(PAGE))
    assert 'id="activate"' not in lead.get(PAGE).text
    lead.submit(PAGE, f"{PAGE}/approve", exempt="on", on=as_date(clock.now))
    assert "This is a rehearsal" in ScriptedPerson(app).get("/join/main").text
    assert "Version 1 is active" in text(lead.submit(PAGE, f"{PAGE}/activate"))
    assert "This is a rehearsal" not in ScriptedPerson(app).get("/join/main").text
    [approved], [activated] = log_bodies(app, "version_approved"), log_bodies(app, "version_activated")
    assert (approved["actor"], approved["exempt"], activated["actor"]) == ("staff:lead", True, "staff:lead")


def test_an_amendment_shows_its_difference_and_that_it_forces_reconsent(
    app, administrator, send, edit, person
):
    edit(capture={"titles": True})
    said = text(administrator.get(PAGE))
    assert "forces re-consent" in said
    assert "page titles are recorded" in said
    assert "<ins>" in administrator.get(PAGE).text
    assert len(log_bodies(app, "version_approved")) == 1
    assert "Its class is re-consent" in text(send("approve", protocol="P-2", amendment="editorial"))
    assert person.get("/me/amendment").request.path == "/me/consent"
    assert "asked to agree again" in text(send("activate"))
    assert 'id="agree"' in person.get("/me/amendment").text


def test_the_board_classes_an_amendment_that_asks_no_more(app, administrator, send, edit):
    edit(study={"contact": "new@example.org"})
    assert "does not force re-consent" in text(administrator.get(PAGE))
    assert send("approve", protocol="P-2", amendment="other").status_code == 400
    send("approve", protocol="P-2", amendment="editorial")
    assert log_bodies(app, "version_approved")[-1]["amendment"] == "editorial"


def test_terms_that_changed_after_the_page_was_drawn_are_not_approved(app, administrator, edit, clock):
    edit(study={"contact": "new@example.org"})
    seen = open_form(administrator, PAGE, f"{PAGE}/approve")
    edit(capture={"titles": True})
    said = text(seen.send(administrator, protocol="P-2", on=as_date(clock.now)))
    assert ("Nothing was changed" in said, "forces re-consent" in said) == (True, True)
    assert len(log_bodies(app, "version_approved")) == 1


def test_an_old_tab_does_not_activate_a_later_approval(app, administrator, send, edit):
    edit(study={"contact": "new@example.org"})
    send("approve", protocol="P-2")
    seen = open_form(administrator, PAGE, f"{PAGE}/activate")
    edit(capture={"titles": True})
    send("approve", protocol="P-3")
    assert "Nothing was changed" in text(seen.send(administrator))
    assert len(log_bodies(app, "version_activated")) == 1


def test_dates_that_come_nearer_take_a_tick(app, send, edit):
    edit(retention={"browsing_months": 12})
    assert "brings these dates nearer" in text(send("approve", protocol="P-2"))
    assert send("activate").status_code == 400
    assert "Version 2 is active" in text(send("activate", nearer="on"))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"on": "2999-01-01"}, "in the future"),
        ({"on": "31.12.2020"}, "year-month-day"),
        ({"expires": "2001-01-01"}, "has lapsed"),
    ],
)
def test_a_refused_approval_names_the_cause_and_keeps_what_was_typed(send, edit, fields, cause):
    edit(study={"contact": "new@example.org"})
    answer = send("approve", protocol="P-<2>", **fields)
    assert (answer.status_code, cause in text(answer), 'value="P-&lt;2&gt;"' in answer.text) == (
        400,
        True,
        True,
    )


def test_incomplete_or_broken_files_are_said_to_be_so_and_cannot_be_approved(
    app, folder, administrator, send, edit
):
    edit(study={"contact": "[[An address]]"})
    assert "fill in study.contact" in text(administrator.get(PAGE))
    assert send("approve", protocol="P-2").status_code == 400
    edit(study={"contact": "new@example.org"})
    administrator.get(PAGE)
    (folder / "studies/main/study.toml").write_text("[study")
    assert "cannot be read" in text(administrator.get(PAGE))
    assert send("approve", protocol="P-2").status_code == 400
    assert len(log_bodies(app, "version_approved")) == 1


def test_a_renewal_ends_a_lapse(app, send, clock):
    assert send("renew").status_code == 400
    send("renew", expires=as_date(clock.now) + timedelta(days=1))
    clock.advance(days=3)
    lead = staff_member(app, "administrator", name="lead")
    assert "Approval lapsed" in text(lead.get(PAGE))
    renewed = lead.submit(PAGE, f"{PAGE}/renew", on=as_date(clock.now), no_expiry="on")
    assert "is active Recording" in text(renewed)
    assert [body["actor"] for body in log_bodies(app, "approval_renewed")] == ["staff:lead"] * 2


@pytest.mark.study(form={"languages": ["de"]})
def test_the_packet_is_downloaded_and_the_page_says_when_it_is_outdated(app, administrator, send, edit):
    app.config["PACKET_WRITER"] = write_packet
    packet = send("packet")
    assert packet.headers["Content-Disposition"].startswith("attachment; filename=main-packet-")
    assert "Ihre Daten" in packet.text
    assert [body["actor"] for body in log_bodies(app, "packet")] == ["staff:lead"]
    assert "A packet with these terms" in text(administrator.get(PAGE))
    edit(capture={"titles": True})
    assert "have changed since the last packet" in text(administrator.get(PAGE))
