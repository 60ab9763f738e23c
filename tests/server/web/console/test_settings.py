"""Editing a study's settings and forms in the console, as a browser sends them."""

import logging
import re
import tomllib
from html.parser import HTMLParser

import pytest
from werkzeug.datastructures import MultiDict

from clickprint_consent.errors import ConsentError
from clickprint_consent.record.phrases import describe
from clickprint_consent.starters import change_study
from clickprint_consent.study_schema import study_schema
from clickprint_server.services import editing
from clickprint_server.services.payments import ledger
from clickprint_server.services.studies import versions
from clickprint_server.services.studies.creation import create_study
from tests.server.browsing import browse
from tests.server.scenes import on_study
from tests.server.staff import CONSOLE, log_bodies, staff_member
from tests.server.web.reading import element, text
from tests.server.web.sending import open_form
from tests.studies import only_sqlite

SETTINGS = f"{CONSOLE}/settings"


class Page(HTMLParser):
    """A page with an editing form, and what a browser would send of it untouched."""

    def __init__(self, visitor, answer):
        super().__init__()
        self.visitor, self.answer, self.fields, self._open, self._is_inside = (
            visitor,
            answer,
            MultiDict(),
            None,
            False,
        )
        self.feed(answer.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._is_inside = given.get("id") == "editor"
        elif not self._is_inside:
            return
        elif tag in ("select", "textarea"):
            self._open = (tag, given["name"])
        elif tag == "option" and ("selected" in given or self._open[1] not in self.fields):
            self.fields[self._open[1]] = given["value"]
        elif tag == "input" and (
            "checked" in given or given.get("type") not in ("checkbox", "radio", "submit")
        ):
            self.fields.add(given["name"], given["value"])

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.fields[self._open[1]] = data.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag == "textarea" and self._open:
            self.fields.setdefault(self._open[1], "")
            self._open = None

    def send(self, typed=None, **button):
        fields = self.fields.copy()
        for name, value in (typed or {}).items():
            assert f'name="{name}"' in self.answer.text, name
            fields[name] = value
        fields.update(button)
        answer = self.visitor.browser.post(self.answer.request.path, data=fields, follow_redirects=True)
        return Page(self.visitor, answer)

    def problem(self, name):
        return element(self.answer, re.escape(f"{name}-problem"))


def opener(visitor):
    return lambda path="": Page(visitor, visitor.get(SETTINGS + path))


@pytest.fixture
def staff(app):
    return staff_member(app, "administrator", name="ada")


@pytest.fixture
def page(staff):
    return opener(staff)


@pytest.fixture
def own(folder):
    return folder / "studies" / "main"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def written(own):
    return tomllib.loads((own / "study.toml").read_text(encoding="utf-8-sig"))


@only_sqlite
def test_saving_changes_only_the_bytes_of_what_was_typed_in_files_from_windows(app, page, own):
    for file in own.iterdir():
        file.write_bytes(file.read_text(encoding="utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    (own / "consent.de.md").rename(own / "Consent.DE.md")
    before = contents(own)
    for path in ("study", "capture", "recipients", "exports", "forms/de"):
        assert "no change to save" in text(page(f"/{path}").send().answer), path
    assert all('id="save"' in page(f"/{section}").answer.text for section in study_schema().fields)
    assert (contents(own), log_bodies(app, "settings_changed")) == (before, [])

    page("/retention").send({"retention.browsing_months": " 30 "})
    form = page("/forms/de")
    form.send({"text": form.fields["text"].replace("## Nutzen", "## Ihr Nutzen")})
    assert contents(own) == before | {
        "study.toml": before["study.toml"].replace(b"browsing_months = 24", b"browsing_months = 30"),
        "Consent.DE.md": before["Consent.DE.md"].replace(b"## Nutzen", b"## Ihr Nutzen"),
    }


@only_sqlite
def test_a_term_becomes_a_draft_and_a_limit_holds_at_once_and_both_are_logged(app, page, own, cli, folder):
    saved = page("/capture").send({"capture.titles": "true", "capture.sensitive_kinds": ""}).answer
    assert "until the amendment is approved" in text(saved)
    assert f'href="{CONSOLE}/approval"' in saved.text
    assert written(own)["capture"].items() >= {"titles": True, "sensitive_kinds": []}.items()
    assert on_study(app, versions.offered_version).digest != on_study(app, versions.unapproved_draft).digest

    assert "holds from now on" in text(page("/exports").send({"exports.privacy_budget": "7.5"}).answer)
    assert on_study(app, lambda study: study.settings["exports"]["privacy_budget"]) == 7.5
    change_study(own, {"exports": {"ceiling": {"unique": 0.9}, "k": 2}})
    assert cli("study", "check", "--dir", folder).status == 0
    assert [(body["actor"], describe(body)) for body in log_bodies(app, "settings_changed")] == [
        ("staff:ada", "Saved a change of capture.sensitive_kinds, capture.titles."),
        ("staff:ada", "Saved a change of exports.privacy_budget. exports.privacy_budget went from 6 to 7.5."),
        (
            "system",
            "The study file was edited by hand. exports.ceiling.unique went from 1 to 0.9. "
            "exports.k went from 5 to 2.",
        ),
    ]
    bundle = folder.parent / "bundle"
    assert cli("audit", "bundle", "--dir", folder, "--out", bundle).status == 0
    assert cli("audit", "verify", bundle).status == 0
    overview = (bundle / "index.html").read_text(encoding="utf-8")
    assert ("went from 5 to 2" in overview, "capture.titles" in overview) == (True, False)


@only_sqlite
def test_a_templates_gaps_are_filled_on_one_page_in_several_goes(app):
    with app.app_context():
        create_study("diet", "test", "news-diet")
    visitor = staff_member(app, "administrator", study="diet")
    page = Page(visitor, visitor.get("/console/studies/diet/settings"))
    page = page.send({"study.institution": "A university", "surveys.pre.url": "my survey"})
    assert (page.problem("surveys.pre.url"), page.answer.status_code) == (
        "Give a whole address that starts with https://.",
        400,
    )
    page = page.send({"surveys.pre.url": "https://example.org/1"})
    left = [name for name, value in page.fields.items() if not value]
    assert left == [
        *("study.researcher", "study.contact", "study.board"),
        *("form.payment.en", "form.data_protection.en", "surveys.post.url"),
    ]
    assert "Nothing is missing" in text(page.send(dict.fromkeys(left, "https://example.org/2")).answer)


@only_sqlite
def test_rows_are_added_and_removed_on_the_page_and_written_only_on_saving(page, own):
    before = contents(own)
    adding = (
        page("/recipients").send(add="recipients").send({"recipients._1.name": "archive"}, add="recipients")
    )
    adding = adding.send(remove="recipients.share").send(remove="recipients._2").send()
    assert (adding.problem("recipients._1.who"), contents(own)) == ("Fill this in.", before)
    adding.send({"recipients._1.who.en": "<b>An archive</b>", "recipients._1.optional": ""})
    assert written(own)["recipients"] == [
        {"name": "archive", "who": {"en": "<b>An archive</b>"}, "optional": False}
    ]
    assert "<b>" not in page("/recipients").answer.text + page("/preview").answer.text


@pytest.mark.study(payments={"amount": 10, "days": 5})
def test_a_refused_save_changes_nothing_and_keeps_the_typing(app, page, own, device, clock):
    device.upload(browse(clock, "a.com"))
    on_study(app, ledger.pay, "test")
    before, newest = contents(own), on_study(app, versions.newest_version).id
    rule, profile = "capture.site_rules._1", "exports.profiles._1"
    for path, add, typed, name, problem in [
        ("/payments", None, {"payments.currency": "EUR"}, "payments.currency", "paid in GBP"),
        ("/forms/en", None, {"text": "Dear {{ you }}"}, "text", "consent.en.md uses {{ you }}"),
        (
            "/capture",
            "capture.site_rules",
            {f"{rule}.sites": "google.com", f"{rule}.url_detail": "url"},
            "capture.site_rules",
            "mail or documents",
        ),
        ("/exports", "exports.profiles", {f"{profile}.key": "public"}, "exports.profiles", "built-in"),
        (
            "/exports",
            "exports.profiles",
            {f"{profile}.key": "own", f"{profile}.value.classes": "../../settings.toml"},
            f"{profile}.value.classes",
            "has no file",
        ),
    ]:
        refused = (page(path).send(add=add) if add else page(path)).send(typed)
        assert problem in refused.problem(name)
        assert {name: refused.fields[name] for name in typed} == typed
    assert (contents(own), on_study(app, versions.newest_version).id) == (before, newest)
    assert on_study(app, lambda study: study.settings["payments"]["currency"]) == "GBP"
    assert log_bodies(app, "settings_changed") == []


@only_sqlite
def test_two_editors_and_a_changed_file_overwrite_nothing_silently(app, page, own):
    theirs = opener(staff_member(app, "administrator", name="bo"))
    first, form, elsewhere = page("/study"), page("/forms/en"), page("/retention")
    theirs("/study").send({"study.name": "Their name", "study.board": "Their board"})
    with (own / "consent.en.md").open("a") as file:
        file.write("\nAdded by hand.\n")
    before = contents(own)

    late = first.send({"study.name": "My name", "study.days": "9"})
    assert (late.answer.status_code, "Their name" in text(late.answer)) == (409, True)
    late_form = form.send({"text": form.fields["text"] + "\r\n\r\nMy words."})
    assert (late_form.answer.status_code, "Added by hand." in text(late_form.answer)) == (409, True)
    assert (late_form.fields["text"].endswith("My words."), contents(own)) == (True, before)

    elsewhere.send({"retention.identity_months": "3"})
    late.send()
    study = written(own)["study"]
    assert (study["name"], study["board"], study["days"]) == ("My name", "Their board", 9)
    assert written(own)["retention"]["identity_months"] == 3


def test_a_reading_or_a_save_that_is_overtaken_undoes_nothing(app, page, own):
    reading, before = on_study(app, editing.read), on_study(app, editing.files_of)
    page("/exports").send({"exports.k": "9"})
    with app.app_context():
        versions.sync_study(reading)
    with pytest.raises(ConsentError, match="Save again"):
        on_study(app, editing.save, "test", before, {"study.toml": before["study.toml"] + b"# Late\n"})
    assert written(own)["exports"]["k"] == on_study(app, lambda study: study.settings["exports"]["k"]) == 9
    assert len(log_bodies(app, "settings_changed")) == 1


@only_sqlite
def test_files_broken_by_hand_can_be_corrected_or_put_back_and_no_typing_is_lost(page, staff, own):
    good, open_page = contents(own), page("/study")
    (own / "study.toml").write_bytes(good["study.toml"].replace(b"titles = false", b"titles = False"))
    waiting = open_page.send({"study.days": "9"})
    assert (waiting.answer.status_code, waiting.fields["study.days"]) == (409, "9")
    repair = page("/preview")
    assert "study.toml is not valid TOML" in element(repair.answer, "fault")
    repair = repair.send(
        {"study.toml": repair.fields["study.toml"].replace("titles = False", "title = true")}
    )
    assert "did you mean titles?" in repair.problem("study.toml")
    repair.send({"study.toml": repair.fields["study.toml"].replace("title = true", "titles = false")})
    assert (own / "study.toml").read_bytes() == good["study.toml"]
    waiting.send()
    assert written(own)["study"]["days"] == 9

    good = contents(own)
    for name, damage in [
        ("consent.de.md", good["consent.de.md"].decode().encode("cp1252")),
        ("consent.en.md", b"{{ unknown }}"),
        ("study.toml", bytes(100)),
        ("study.toml", None),
    ]:
        (own / name).write_bytes(damage) if damage else (own / name).unlink()
        assert name in element(page().answer, "fault")
        assert str(own) not in page().answer.text
        open_form(staff, f"{SETTINGS}/files", f"{SETTINGS}/files/restore").send(staff)
        assert contents(own).items() >= good.items()
        assert damage is None or damage in contents(own).values()


@only_sqlite
def test_a_further_language_gets_a_form_and_phrases_that_must_be_translated(app, page, staff):
    added = open_form(staff, SETTINGS, f"{SETTINGS}/forms").send(staff, language="fr")
    assert "Translate this form into français" in text(added)
    form = Page(staff, added).send({"days": "Quatre semaines"})
    assert "{days}" in form.problem("days")
    form.send({"days": "{days} jours au plus.", "no_end": "Sans fin."})
    assert "Sans fin." in text(page("/preview?language=fr").answer)
    assert "wording.fr.toml: translate" in " ".join(on_study(app, versions.unapproved_draft).shortcomings)


@only_sqlite
def test_the_preview_shows_the_draft_and_keeps_no_address(app, page, staff, folder, caplog):
    page("/capture").send({"capture.url_detail": "path", "capture.excluded_sites": "a.com, b.com"})
    german = text(page("/preview?language=de").answer)
    assert ("a.com, b.com" in german, "Ihre Entscheidung" in german, "What a participant" in german) == (
        True,
    ) * 3
    form = open_form(staff, f"{SETTINGS}/preview")
    with caplog.at_level(logging.DEBUG):
        reduced = form.send(staff, address=" shop.my-secret.com/orders/83412907?q=tea ")
    assert element(reduced, "recorded") == "shop.my-secret.com/orders/{id}"
    for address in ("https://www.b.com/x", "http://192.168.0.1/", "http://[", "no address"):
        assert "It is not recorded" in text(form.send(staff, address=address))
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert "my-secret" not in repr([vars(record) for record in caplog.records]) + stored.decode("latin-1")
