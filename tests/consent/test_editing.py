"""A study file as labelled inputs: every setting has one, and what is typed comes out as its value."""

import tomllib
from datetime import date

import pytest
from marshmallow import fields

from clickprint_consent import terms
from clickprint_consent.descriptions import Effect, about_of, table_of
from clickprint_consent.editing.inputs import InputError, Setting
from clickprint_consent.editing.merging import fingerprints, merge
from clickprint_consent.editing.sheet import Sheet
from clickprint_consent.study_schema import study_schema
from tests.consent.studies import example, frozen

PROMPT = {"title.en": "Hello", "title.de": "Hallo", "arms": "nudge"}
ROWS = {
    "capture.site_rules._1": {
        "sites": "bbc.*, https://www.spiegel.de/",
        "subdomains": "www\n(itself)",
        "paths": "/news",
        "url_detail": "url",
        "query_keys": "id",
    },
    "capture.site_rules._2": {"sites": "zeit.de", "url_detail": "path"},
    "recipients._1": {"name": "archive", "who.en": "An archive", "optional": "false", "gets": "totals"},
    "choices._1": {"name": "again", "text.en": "Ask again", "text.de": "Ask again"},
    "questions._1": {"ask.en": "Why?", "answers.en": "No\nYes", "answers.de": "Nein\nJa", "correct": "2"}
    | {"hint.en": "Look"},
    "arms._1": {"name": "control"},
    "arms._2": {"name": "nudge", "weight": "2", "description.en": "Nudged"},
    "randomisation.strata._1": {"key": "age", "value": "young\nold"},
    "surveys._1": PROMPT
    | {"name": "a", "url": "https://example.org/a", "after_days": "7", "every_days": "7", "rounds": "2"},
    "surveys._2": PROMPT
    | {"name": "b", "url": "https://example.org/b", "on": "2031-02-03", "open_days": "2"},
    "surveys._3": PROMPT | {"name": "c", "url": "https://example.org/c", "at_end": "true"},
    "messages._1": PROMPT
    | {"name": "d", "text.en": 'One\n\n"Two"', "after_visit": "a.com", "daily_limit": "2"},
    "exports.waves._1": {"key": "late on", "value": "14"},
    "exports.profiles._1": {"key": "own", "value.sensitive_kinds": "(none)", "value.titles": "false"},
}
ADDED = {f"{row}.{key}": text for row, inputs in ROWS.items() for key, text in inputs.items()}
ADDED |= dict.fromkeys(ROWS, "1") | {"payments.amount": "20.50", "payments.days": "28"}


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return (example(tmp_path_factory.mktemp("editing")) / "study.toml").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def full(text):
    """A file with a row of every kind."""
    return edited(text, ADDED)


def edited(text, typed):
    return Sheet(text, study_schema(), typed).changed_text()


def settings_of(schema):
    for setting in schema.fields.values():
        yield setting
        if inner := table_of(setting):
            yield from settings_of(inner)


def test_every_setting_of_the_schema_has_an_input_with_a_label_a_reason_and_an_effect(full):
    nodes = list(Sheet(full, study_schema()).nodes.values())[1:]
    for setting in settings_of(study_schema()):
        about = about_of(setting)
        assert about.label
        assert about.reason.endswith(".")
        [node, *_] = [node for node in nodes if node.about is about]
        assert node.effect
        assert isinstance(node, Setting) == (not table_of(setting) and not isinstance(setting, fields.Dict))


def test_rows_of_every_kind_are_written_as_a_person_would(full):
    data = tomllib.loads(full)
    assert data["capture"]["site_rules"][0]["subdomains"] == ["www", ""]
    assert data["choices"] == [{"name": "again", "text": "Ask again"}]
    assert data["questions"][0]["answers"] == [{"en": "No", "de": "Nein"}, {"en": "Yes", "de": "Ja"}]
    assert data["surveys"][1]["on"] == date(2031, 2, 3)
    assert data["messages"][0]["text"] == {"en": 'One\n\n"Two"'}
    assert '\n[[arms]]\nname = "control"\n\n[[arms]]\nname = "nudge"\nweight = 2\n' in full
    assert "\n# amount = 20.00\namount = 20.50\n" in full
    assert '\nwaves = { "late on" = 14 }\n' in full
    assert "\n[exports.profiles.own]\nsensitive_kinds = []\ntitles = false\n" in full


def test_taking_the_rows_out_again_gives_the_first_file(text, full):
    before = Sheet(text, study_schema()).shown()
    sheet = Sheet(full, study_schema())
    rows = [row.name for node in sheet.nodes.values() if node.shape == "rows" for row in node.rows]
    emptied = edited(full, {row: "" for row in rows if row not in before})
    emptied = edited(emptied, {"payments.amount": "", "payments.days": ""})
    assert emptied.replace("\n[randomisation]\n", "") == text


def test_what_is_shown_changes_no_byte_when_it_is_sent_back(full):
    loose = full.replace('url_detail = "host"', "url_detail=' Host '").replace(
        "titles = false", 'titles = "no"'
    )
    loose = loose.replace("# ends = 2030-12-31", 'ends = "2030/1/5"').replace("\n", "\r\n").rstrip()
    shown = Sheet(loose, study_schema()).shown()
    assert [shown[name] for name in ("capture.url_detail", "capture.titles", "study.ends")] == [
        "host",
        "",
        "2030-01-05",
    ]
    assert edited(loose, shown) == loose


def other_values(setting):
    if setting.options:
        return [*setting.options, ""]
    return {
        "number": ["1", "3", "30", "0.5"],
        "date": ["2032-01-01"],
        "lines": ["de", "b.com", "/b", "A\nB"],
    }.get(setting.kind, ["EUR", "zz", "3", "https://b.com/"])


def test_settings_that_are_said_to_hold_at_once_are_those_that_change_no_term(tmp_path, full):
    folder = example(tmp_path)

    def digest(text):
        (folder / "study.toml").write_text(text, encoding="utf-8")
        return terms.digest(frozen(folder)[0])

    before, sheet, tried = digest(full), Sheet(full, study_schema()), set()
    for setting in sheet.nodes.values():
        if setting.shape != "setting" or setting.effect == Effect.BOTH or id(setting.about) in tried:
            continue
        name, shown = next(iter(setting.shown.items()))
        for typed in set(other_values(setting)) - {shown}:
            try:
                after = digest(edited(full, {name: typed}))
            except InputError:
                continue
            if setting.effect == Effect.AT_ONCE or after != before:
                assert (after == before) == (setting.effect == Effect.AT_ONCE), name
                tried.add(id(setting.about))
                break
    untried = {
        n.about.label
        for n in sheet.nodes.values()
        if n.shape == "setting" and n.effect != Effect.BOTH and id(n.about) not in tried
    }
    assert untried == set()


@pytest.mark.parametrize(
    ("typed", "name", "problem"),
    [
        ({"study.name": ""}, "study.name", "Fill this in."),
        ({"study.purpose.en": "", "study.purpose.de": ""}, "study.purpose", "Fill this in."),
        ({"study.name": "a\x1bb"}, "study.name", "control character"),
        ({"study.days": "4 weeks"}, "study.days", "whole number"),
        ({"study.ends": "01/02/2030"}, "study.ends", "year-month-day"),
        ({"capture.only_sites": "a.com\nreddit.com/r/news"}, "capture.only_sites", "reddit.com/r/news"),
        ({"retention.browsing_months": "99"}, "retention.consent_months", "at least as long"),
        ({"payments.amount": "20,50"}, "payments.amount", "with a point"),
        ({"payments.days": ""}, "payments.days", "both"),
        ({"exports.ceiling.unique": "50"}, "exports.ceiling.unique", "from 0 to 1"),
        ({"exports.waves.late-on.value": "soon"}, "exports.waves.late-on.value", "year-month-day"),
        ({"exports.waves._1": "1", "exports.waves._1.key": "late on"}, "exports.waves._1.key", "of its own"),
        ({"exports.profiles.own.value.k": "0"}, "exports.profiles.own.value.k", "1"),
        ({"surveys.a": "", "surveys.c.url": "here"}, "surveys.c.url", "https://"),
        ({"messages.d.name": "b"}, "messages.d.name", "b is taken"),
        ({"arms.nudge.name": "other"}, "surveys.a.arms", "no arm"),
        ({"arms.nudge": ""}, "arms", "2 to 50"),
        ({"questions.en-why.answers.de": "Ja"}, "questions.en-why.answers", "as many lines"),
        ({"choices._1": "1", "choices._1.name": "more"}, "choices._1.text", "Fill this in."),
    ],
)
def test_mistake_is_given_at_its_own_input(full, typed, name, problem):
    with pytest.raises(InputError) as refusal:
        edited(full, typed)
    assert list(refusal.value.problems) == [name]
    assert problem in refusal.value.problems[name]


def test_a_translation_that_is_not_on_offer_stays_until_the_text_is_taken_out(text):
    english = edited(text, {"form.languages": "en"})
    payment = tomllib.loads(edited(english, {"form.payment.en": "Ten euros."}))["form"]["payment"]
    assert payment == {"en": "Ten euros.", "de": "Sie erhalten keine Bezahlung."}
    assert "payment" not in tomllib.loads(edited(english, {"form.payment.en": ""}))["form"]


def test_two_editors_changes_are_both_kept_though_the_rows_have_moved(full):
    drawn = Sheet(full, study_schema()).shown()
    theirs = edited(full, {"surveys.a": "", "surveys.b": "", "study.days": "9", "study.name": "Theirs"})
    mine = drawn | {"surveys.b.open_days": "5", "surveys.c.title.en": "Mine", "study.name": "Ours"}
    merged = merge(fingerprints(drawn), mine, Sheet(theirs, study_schema()).shown())
    assert merged.overtaken.items() >= {"study.name": "Theirs", "study.days": "9", "surveys.a": ""}.items()
    data = tomllib.loads(edited(theirs, merged.typed))
    assert (data["study"]["name"], data["study"]["days"]) == ("Ours", 9)
    assert [(row["name"], row["title"]["en"], row.get("open_days")) for row in data["surveys"]] == [
        ("c", "Mine", None),
        ("b", "Hello", 5),
    ]
