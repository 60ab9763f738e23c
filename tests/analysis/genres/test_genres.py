import re
import socket
from collections import Counter

import pandas as pd
import pytest

import clickprint as cp
from clickprint.genres import (
    FAMILIES,
    SENSITIVE_KINDS,
    GenreModel,
    classification,
    genres_by_rule,
    sensitive_sites,
)
from clickprint.genres.lists import listed_sites, word_lists
from clickprint.genres.taxonomy import FAMILY_OF


def classified(*urls, lists=None, **columns):
    visits = pd.DataFrame({"participant": "p", "time": "2025-03-03 09:00", "url": urls, **columns})
    visits["time"] = pd.to_datetime(visits["time"]) + pd.to_timedelta(visits.index, unit="s")
    return cp.classify(cp.read(visits), lists)


GENRES = {
    "www.google.co.uk": "search",
    "mail.google.com": "mail",
    "news.google.de": "news",
    "www.google.com/maps/place/x": "maps",
    "www.bbc.co.uk/sport/football": "sports",
    "www.bbc.co.uk/programmes": "news",
    "www.amazon.com.be": "shopping",
    "aws.amazon.com": "technology",
    "amazon.zq7.example": "unknown",
    "jobs.netflix.com": "jobs",
    "webmail.zq7.example": "mail",
    "forum.webmd.com": "health",
    "physics.zq7.ac.jp": "education",
    "www.zq7.gouv.fr": "government",
    "www.cdc.gov": "health",
    "ad.doubleclick.net": "infrastructure",
    "download.windowsupdate.com": "infrastructure",
    "cdn3.zq7.example": "infrastructure",
    "*.blogspot.com": "blog",
    "news.blogspot.com": "blog",
    "zq7casino.example": "gambling",
    "essexzq7.example": "unknown",
    "zq7.example/recipes/soup": "food",
    "192.0.2.1": "unknown",
    "localhost:8000": "unknown",
    "chrome://newtab/": "browser",
}
PAGE_TYPES = {
    "https://zq7.example/": "home",
    "https://zq7.example/en/index.html": "home",
    "https://www.google.com/search?q=tea": "search-results",
    "https://duckduckgo.com/?q=tea": "search-results",
    "https://zq7.example/2024/05/tea.html": "article",
    "https://zq7.example/world/why-tea-is-back-again": "article",
    "https://zq7.example/category/tea": "listing",
    "https://www.amazon.com/Green-Tea-Loose-Leaf/dp/B000000000": "item",
    "shop.zq7.example/goods/{id}": "item",
    "https://zq7.example/@somebody": "profile",
    "https://zq7.example/account/Login.aspx?next=/cart": "sign-in",
    "https://zq7.example/x?next=/login": "unknown",
    "login.zq8.example": "sign-in",
    "https://zq7.example/checkout/": "checkout",
    "https://www.youtube.com/watch?v=1": "player",
    "https://www.reddit.com/r/tea/comments/1/x/": "discussion",
    "zq7.example": "home",
    "only-a-host.example": "unknown",
}


def test_hosts_and_paths_give_genres_and_families():
    visits = classified(*GENRES)
    assert dict(zip(GENRES, visits["genre"], strict=True)) == GENRES
    assert visits["family"].tolist() == [FAMILY_OF.get(genre, "unknown") for genre in GENRES.values()]


def test_paths_give_page_types():
    assert dict(zip(PAGE_TYPES, classified(*PAGE_TYPES)["page_type"], strict=True)) == PAGE_TYPES


def test_titles_fill_in_only_what_is_unknown():
    titles = ["Lentil soup: Recipe", "Recipes | News", "Sign in - Zq7", None, "Casino opens"]
    visits = classified(*["zq7.example"] * 4, "cnn.com", title=titles)
    assert visits["genre"].tolist() == ["food", "unknown", "unknown", "unknown", "news"]
    assert visits["page_type"].tolist() == ["unknown", "unknown", "sign-in", "unknown", "unknown"]


def test_the_classifier_takes_names_that_no_rule_covers_and_admits_doubt():
    hosts = ["flashscore.net", "xhamster7.net", "qzvwk.net"]
    assert genres_by_rule(hosts) == ["unknown"] * 3
    assert GenreModel().genres(hosts) == ["sports", "adult", "unknown"]


def test_nothing_is_fetched(monkeypatch):
    classification._built_in_classifier.cache_clear()
    monkeypatch.delattr(socket, "socket")
    monkeypatch.delattr(socket, "getaddrinfo")
    assert GenreModel().classify(pd.DataFrame({"url": ["https://qzvwk.example/a"]}))["genre"][0] == "unknown"


def test_the_input_is_left_alone_and_its_index_kept():
    visits = pd.DataFrame({"host": pd.Categorical(["cnn.com", None, "espn.com"])}, index=[7, 7, 2])
    assert list(cp.classify(visits)["genre"].items()) == [(7, "news"), (7, "unknown"), (2, "sports")]
    assert visits.columns.tolist() == ["host"]
    assert cp.classify(visits.head(0)).columns.tolist() == ["host", "family", "genre", "page_type"]


def test_an_export_whose_sites_gave_way_to_genres_keeps_them():
    visits = pd.DataFrame({"host": ["news", "other"], "genre": ["news", "other"]})
    assert cp.classify(visits)["family"].tolist() == ["current-affairs", "other"]


def test_the_lists_are_sound():
    sites = Counter(site for listed in listed_sites().values() for site in listed)
    assert len(sites) > 8000
    assert [site for site, count in sites.items() if count > 1] == []
    assert [site for site in sites if not re.fullmatch(r"([a-z0-9-]+\.)+([a-z]+|\*)", site)] == []
    assert set(listed_sites()) == {genre for genres in FAMILIES.values() for genre in genres} - {"browser"}
    for table in ("subdomains", "names", "titles", "sections", "clues", "ut1"):
        assert set(word_lists(table)) <= set(FAMILY_OF)


@pytest.mark.parametrize("kind", SENSITIVE_KINDS)
def test_a_sensitive_site_and_its_subdomains_have_that_genre(kind):
    sites = sensitive_sites([kind])
    assert len(sites) > 100
    assert list(sites) == sorted(sites)
    assert not any("*" in site for site in sites)
    assert set(genres_by_rule([prefix + site for site in sites for prefix in ("", "www.", "cdn.")])) == {kind}


def test_no_listed_site_is_exempt_from_a_sensitive_one_above_it():
    sensitive = set(sensitive_sites())
    harmless = {site for listed in listed_sites().values() for site in listed} - sensitive
    assert [site for site in harmless if site.partition(".")[2] in sensitive] == []


def test_an_unknown_sensitive_kind_is_refused():
    with pytest.raises(cp.InputError, match="'news' is not a sensitive kind"):
        sensitive_sites(["news"])


def test_an_own_table_overrides_the_lists_and_can_add_genres(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("Domain;Category;family\r\nhttps://www.CNN.com/;Cable;tv\r\nzq7.example;news;\r\n")
    visits = classified("edition.cnn.com", "mail.zq7.example", "bbc.com", lists=path)
    assert visits["genre"].tolist() == ["cable", "news", "news"]
    assert visits["family"].tolist() == ["tv", "current-affairs", "current-affairs"]


def test_own_lists_retrain_the_classifier():
    sites = [
        f"{word}beekeeper.example" for word in ("north", "happy", "urban", "the", "my", "old", "a", "pro")
    ]
    model = GenreModel(pd.DataFrame({"site": sites, "genre": "bees"}))
    assert model.genres(["newbeekeeper.example"]) == ["bees"]
    assert GenreModel().genres(["newbeekeeper.example"]) == ["unknown"]


def test_a_ut1_folder_is_read_under_our_names_and_sensitive_kinds_win(tmp_path):
    lists = {"bank": "a.example\n", "press": "# note\n\na.example\n.b.example\n", "warez": "c.example\r\n"}
    for category, text in lists.items():
        (tmp_path / "blacklists" / category).mkdir(parents=True)
        (tmp_path / "blacklists" / category / "domains").write_text(text)
    visits = classified("a.example", "www.b.example", "c.example", lists=[tmp_path])
    assert visits["genre"].tolist() == ["banking", "news", "warez"]
    assert visits["family"].tolist() == ["money", "current-affairs", "other"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,colour\na.example,red\n", "needs the columns site and genre"),
        ("site,genre\na.example,\n", "gives no site a genre"),
        ("site,genre\na.example/sport,sports\n", "'a.example/sport', which is no host"),
        ("site,genre\na.example,news\nwww.a.example,games\n", "a.example more than one genre"),
    ],
)
def test_a_bad_list_is_named(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(cp.InputError, match=message):
        GenreModel(tmp_path / "list.csv")
    with pytest.raises(cp.InputError, match="no CATEGORY/domains"):
        GenreModel(tmp_path)


def test_the_command_shows_coverage_and_unknown_sites_and_writes_the_visits(cli, tmp_path):
    visits = classified("cnn.com", "zq7.example", "www.zq7.example", "zq8.example")
    visits[["participant", "time", "url"]].to_csv(source := tmp_path / "visits.csv", index=False)
    result = cli("genres", source, "--json", "--report", tmp_path / "report.html").json
    assert result["coverage"] == 0.25
    assert result["unknown_sites"][0] == {"site": "zq7.example", "visits": 2, "share": 0.5}
    (tmp_path / "list.csv").write_text("site,genre\nzq7.example,games\n")
    outcome = cli("genres", source, "--list", tmp_path / "list.csv", "--out", tmp_path / "out.csv")
    assert outcome.out.startswith("75.0% of 4 visits have a genre")
    assert pd.read_csv(tmp_path / "out.csv")["genre"].tolist() == ["news", "games", "games", "unknown"]


def test_four_fifths_of_a_real_panels_visits_get_a_genre(shared_data):
    assert (cp.classify(cp.read(shared_data / "panel-5.csv"))["genre"] != "unknown").mean() >= 0.8
