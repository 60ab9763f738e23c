import json
import shutil

import numpy as np
import pandas as pd
import pytest

import clickprint as cp
from clickprint.genres import sensitive_sites
from clickprint.privacy import release
from clickprint.privacy.ceiling import refusal
from clickprint.privacy.measures import Tally
from clickprint.privacy.measures_matching import match_measures
from clickprint.privacy.profiles import get_profile
from clickprint.privacy.pseudonyms import draw_pseudonyms
from clickprint.privacy.release import Release
from clickprint.privacy.trace import Trace
from clickprint.roster import Roster
from tests.analysis.privacy.browsing import everything_in, table
from tests.analysis.privacy.test_package import assert_sound

HEALTH = sensitive_sites(["health"])[0]
OUTLETS = pd.DataFrame(
    [
        ("tiny-gazette.org", "left", -0.83),
        ("theguardian.com", "left", -0.4),
        ("motherjones.com", "left", -1.0),
        (HEALTH, "left", 1.0),
        ("foxnews.com", "right", 0.77),
        ("nypost.com", "right", 0.5),
        ("breitbart.com", "right", 1.0),
    ],
    columns=["domain", "class", "slant"],
)
VISITS = [
    ("a", "2024-05-06 09:00", "https://www.tiny-gazette.org/story", 10),
    ("a", "2024-05-06 09:01", "https://tiny-gazette.org/", 20),
    ("a", "2024-05-07 09:00", "https://foxnews.com/", 60),
    ("a", "2024-05-07 09:05", f"https://{HEALTH}/", 30),
    ("a", "2024-05-20 09:00", "https://google.com/", 5),
    ("b", "2024-05-06 09:00", "https://google.com/", 7),
]
WAVES = {"before": "2024-05-01", "after": "2024-05-15"}


def visits():
    return table([row[:3] for row in VISITS], dwell=[row[3] for row in VISITS])


def released(profile, roster=None, source=None, waves=None):
    source = visits() if source is None else source
    pseudonyms = draw_pseudonyms({*source["participant"], *(roster.people if roster else ())})
    made = Release(profile, pseudonyms, waves=waves, roster=roster)
    names = {pseudonym: person for person, pseudonym in pseudonyms.items()}
    tables = made.summaries(made.pieces_of(source))
    measures, people = (own.assign(participant=own["participant"].map(names)) for own in tables.values())
    return measures.set_index(["participant", "wave", "class"]).sort_index(), people, made


def test_rates_and_scores_agree_with_a_case_on_paper(monkeypatch):
    monkeypatch.setattr(release, "PIECE_ROWS", 1)
    profile = get_profile("measures", classes=OUTLETS, genres="search", outsider=False)
    rows = released(profile, waves=WAVES)[0]
    assert len(rows) == 2 * 2 * 4
    assert rows.loc["a", "before", "all"].tolist() == pytest.approx([2, 60, (-1.66 + 0.77 + 1) / 4])
    assert rows.loc["a", "before", "left"].tolist() == pytest.approx([1.5, 30, -0.22])
    assert rows.loc["a", "before", "search"].tolist() == pytest.approx([0, 0, np.nan], nan_ok=True)
    assert rows.loc["a", "after", "search"].tolist()[:2] == [1, 5]
    assert rows.loc["b", "after"].isna().all(axis=None)


def test_for_an_outsider_scores_are_rounded_and_sensitive_sites_count_in_no_class():
    rows = released(get_profile("measures", classes=OUTLETS), waves=WAVES)[0].loc["a", "before"]
    assert rows["score"].to_dict() == {"all": -0.3, "left": -0.8, "right": 0.8}


def test_a_list_as_people_type_it_gives_the_same():
    typed = OUTLETS.assign(slant=OUTLETS["slant"].astype("str").str.replace("-", "−"))
    typed.loc[1, "class"] = " Left"
    tables = (get_profile("measures", classes=source).classes.table for source in (OUTLETS, typed))
    pd.testing.assert_frame_equal(*tables)


def test_days_without_visits_count_where_the_browser_was_observed():
    days = pd.DataFrame(
        [
            ("b", "2024-05-05", "before", "quiet"),
            ("b", "2024-05-06", "before", "browsing"),
            ("b", "2024-05-07", "before", "paused"),
            ("b", "2024-05-08", "before", "silent"),
            ("b", "2024-05-16", "after", "quiet"),
            ("c", "2024-05-06", "before", "quiet"),
        ],
        columns=["participant", "day", "wave", "state"],
    )
    people = pd.DataFrame({"participant": list("abcd"), "arm": list("xyxy"), "status": "active"})
    rows, listed, _ = released(get_profile("measures", outsider=False), Roster(people, days), waves=WAVES)
    rates = rows.xs("all", level="class")["visits_per_day"].unstack()[["before", "after"]]
    np.testing.assert_array_equal(rates, [[2, 1], [0.5, 0], [0, np.nan], [np.nan, np.nan]])
    assert listed.sort_values("participant").to_numpy().tolist() == people.to_numpy().tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": OUTLETS.iloc[1:]}, "3 sites or more, not counting sensitive ones, and left has 2"),
        ({"classes": OUTLETS.assign(slant=[1, *[None] * 6])}, "with a score"),
        ({"classes": OUTLETS.assign(**{"class": "foxnews.com"})}, "is a site's name"),
        ({"classes": OUTLETS.assign(quality=1)}, "several columns of numbers"),
        ({"classes": OUTLETS.assign(slant=["(0.4)", *"123456"])}, r"\(0.4\), which is no number"),
        ({"classes": OUTLETS[["domain"]].assign(name="The Gazette")}, "no column class or score"),
        ({"classes": OUTLETS.assign(**{"class": "all"})}, "class all already"),
        ({"genres": ["health"]}, "sensitive"),
        ({"genres": ["nwes"]}, "not a genre"),
        ({"epsilon": 1}, "Use the profile public"),
        ({"keep": ["dwell"]}, "only wave, arm and status"),
        ({"waves": {"late": "2030-01-01"}}, "before the first wave"),
    ],
)
def test_what_would_name_a_site_or_is_mistaken_is_refused(settings, message):
    with pytest.raises(cp.InputError, match=message):
        cp.deidentify(visits(), "measures", **settings)


def test_the_folder_has_no_site_and_no_other_figure_and_a_notice_reaches_every_table(cli, tmp_path):
    visits().assign(arm=list("xxxxxy")).to_csv(tmp_path / "visits.csv", index=False)
    OUTLETS.to_csv(tmp_path / "gazette.csv", index=False)
    pd.DataFrame({"id": ["a", "b"], "age": [30, 40]}).to_csv(tmp_path / "survey.csv", index=False)
    out = tmp_path / "out"
    done = cli(
        *("deidentify", tmp_path / "visits.csv", "--profile=measures", "--out", out, "--keep=arm", "--json"),
        *("--classes", tmp_path / "gazette.csv", "--wave=before=2024-05-01", "--wave=after=2024-05-15"),
        *("--survey", tmp_path / "survey.csv", "--survey-id=id", "--survey-column=age"),
    )
    assert_sound(out)
    assert not [text for text in ("gazette", "foxnews", HEALTH, "2024-") if text in everything_in(out)]
    assert "Scores are rounded to 0.1" in (out / "codebook.html").read_text()
    people = pd.read_parquet(out / "participants.parquet")
    assert (list(people), sorted(people["arm"])) == (["participant", "arm", "status"], ["x", "y"])
    assert "has no visits" in cli("sessions", out).err

    gone = people["participant"][0]
    notice = {"notice": "n.1", "export": done.json["id"], "pseudonyms": [gone]}
    (tmp_path / "notice.json").write_text(json.dumps(notice))
    copy = shutil.copytree(out, tmp_path / "copy")
    assert "6 from measures" in cli("apply-notice", tmp_path / "notice.json", copy).out
    assert gone not in everything_in(copy)
    assert_sound(copy)


def habits(people=40, spread=1.0):
    """People whose rates of three genres differ by this much on a log scale, on eight days each."""
    random = np.random.default_rng(0)
    counts = random.poisson(np.exp(random.normal(2, spread, (people, 1, 3))), (people, 8, 3))
    person, day, site = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    times = pd.Timestamp("2024-05-06 09:00") + pd.to_timedelta(day * 86_400 + np.arange(len(day)) % 999, "s")
    sites = np.array(["bbc.com", "facebook.com", "google.com"])[site]
    return table(zip(person.astype(str), times, sites, strict=True), dwell=10.0)


def test_habits_are_matched_and_neither_shuffled_owners_nor_people_who_are_alike():
    exact = get_profile("measures", outsider=False)
    tally = Tally.of(Trace.of(habits()), exact)
    assert match_measures(tally).share >= 0.7
    assert match_measures(tally, shuffled=True).share <= 0.15
    assert match_measures(Tally.of(Trace.of(habits(spread=0)), exact)).share <= 0.15


def test_visits_are_never_called_safer_than_the_measures_that_they_give():
    days = pd.date_range("2024-05-06", periods=4, tz="UTC")
    rows = [(f"p{n}", day, "a.com") for n in range(12) for day in days]
    alike_but_in_dwell = table(rows, dwell=np.repeat(np.arange(1.0, 13) ** 3, 4))
    matched = cp.risk(alike_but_in_dwell).profiles.set_index("profile")["matched"]
    assert matched["genres"] == matched["measures"] > 0.25


def test_a_refusal_names_classes_that_do_pass():
    source = habits()
    made = released(get_profile("measures"), source=source)[2]
    matched = match_measures(made.tally)
    risk = {"matched": matched.share, "chance": matched.chance, "unique": None}
    assert refusal(made, risk, {"matched": matched.share, "unique": 0.1}) is None
    message = refusal(made, risk, {"matched": 0.5})
    assert "fewer classes, only news, which matches" in message
    again = released(get_profile("measures", genres="news"), source=source)[2]
    assert f"matches {match_measures(again.tally).share:.1%}" in message


def test_in_the_proxy_log_few_are_matched_and_each_column_follows_the_raw_figure(shared_data):
    raw = cp.add_duration(cp.classify(cp.read(shared_data / "proxy-100.parquet")))
    rows, _, made = released(get_profile("measures"), source=raw)
    assert match_measures(made.tally).share <= 0.15
    fine = get_profile("measures", genres=set(raw["genre"]) - {"unknown", *made.profile.sensitive_kinds})
    assert match_measures(Tally.of(made.trace, fine)).share >= 0.25

    days = cp.local_time(raw).dt.floor("D").groupby(raw["participant"]).nunique()
    for name in ("all", "news", "social", "search"):
        own = (raw if name == "all" else raw[raw["genre"] == name]).groupby("participant")["duration"]
        for column, total in {"visits_per_day": own.size(), "seconds_per_day": own.sum()}.items():
            exact = (total / days).fillna(0)
            assert rows.xs(("all", name), level=("wave", "class"))[column].corr(exact) >= 0.95
