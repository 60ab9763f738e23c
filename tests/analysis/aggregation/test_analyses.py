"""Rules, patterns, verification and scaling."""

import itertools

import numpy as np
import pytest

import clickprint as cp
from clickprint.aggregation.mining import Miner, holds
from clickprint.aggregation.rules import in_words
from tests.analysis.aggregation.browsing import SiteIsOwner, simulated, visits_of


def at_own_site(*people, sessions=30):
    return {person: [(2, 5, f"{person}.org")] * sessions for person in people}


def session_at(site, pages=2):
    return visits_of(someone=[(pages, 5, site)]).drop(columns="participant")


@pytest.fixture(scope="module")
def three():
    return cp.search(visits_of(**at_own_site("a", "b", "c")), classifier=SiteIsOwner())


def test_rules_name_what_sets_each_person_apart():
    visits = visits_of(brief=[(2, 1)] * 20, slow=[(2, 20)] * 20, busy=[(9, 20)] * 20)

    def features(window):
        return {"pages": len(window), "minutes": window["time"].dt.minute.max()}

    opened = cp.search(visits, features=features, max_level=1).rules()

    assert dict(opened.rules[["participant", "rule"]].to_numpy()) == {
        "busy": "pages > 2",
        "brief": "pages <= 2 and minutes <= 1",
        "slow": "pages <= 2 and minutes > 1",
    }
    assert (opened.rules[["covers", "later_covers", "later_precision"]] == 1).all(axis=None)


def test_conditions_read_as_ranges_and_sites():
    names = ["pages", "sessions at site a.org", "sessions at site b.org", "sessions at site c.org"]
    conditions = [(0, True, 1), (1, False, 0), (0, False, 9), (0, True, 3), (2, False, 0), (3, True, 0)]

    assert in_words(conditions, names) == "visits c.org and 3 < pages <= 9 and no visit to a.org, b.org"


def test_pattern_needs_as_many_conditions_as_it_takes_to_exclude_the_others():
    table = np.array(list(itertools.product([0.0, 1.0], repeat=4)))
    corner = (table[:, :3] == [1, 0, 1]).all(axis=1)

    assert (holds(table, Miner(table, 3).unique_pattern(corner, least=2)) == corner).all()
    assert Miner(table, 3).unique_pattern(table.sum(axis=1) % 2 == 0, least=1) == []


def test_pattern_that_someone_else_takes_up_later_does_not_last():
    people = at_own_site("a", "b", "c")
    people["c"][25:] = people["a"][25:]

    patterns = cp.search(visits_of(**people), classifier=SiteIsOwner()).patterns(level=1).patterns

    assert patterns["pattern"].tolist() == ["visits a.org", "visits b.org", "visits c.org"]
    assert patterns["lasts"].tolist() == [False, True, True]
    assert patterns["later_others"].tolist() == [5, 0, 0]


def test_verifier_joins_a_session_to_the_claimed_persons_history(three):
    verifier = three.verifier(level=3)

    assert not verifier.verify("a", session_at("a.org")).alert
    alarming = verifier.verify("a", session_at("b.org", pages=9))
    assert (alarming.alert, alarming.named) == (True, "b")
    # The refused session was not remembered, the history outweighs one quiet impostor, and then it does not.
    assert not verifier.verify("a", session_at("b.org")).alert
    assert verifier.verify("a", session_at("b.org")).alert
    assert not three.verifier(level=3).verify("a", session_at("b.org")).alert


def test_detection_names_the_owner_of_a_session_with_no_claim(three):
    assert [three.verifier(level).detect(session_at("c.org")) for level in (1, 3)] == ["c", "c"]


@pytest.mark.parametrize("unit", ["session", "click"])
def test_verifier_works_on_features_too(unit):
    visits = visits_of(a=[(2, 5)] * 20, b=[(6, 5)] * 20)
    verifier = cp.search(visits, preset="paper", unit=unit).verifier(level=1)

    assert verifier.verify("a", session_at("example.org", pages=6)).alert
    assert verifier.detect(session_at("example.org", pages=6)) == "b"


def test_false_accepts_are_counted_after_the_true_owners_history(three):
    measured = three.verification(level=3)

    assert measured.impostors["false_accepts"].tolist() == [1, 0, 0]
    assert measured.figures == {
        "agg": 3,
        "false_rejects": 0,
        "false_accepts": 1,
        "detected": 1,
        "false_rejects_at_one": 0,
        "false_accepts_at_one": 0,
    }


def test_unknown_person_or_level_is_named(three):
    with pytest.raises(cp.InputError, match="not among the people"):
        three.verifier().verify("z", session_at("a.org"))
    with pytest.raises(cp.InputError, match="Choose from 1 to 5"):
        three.rules(level=50)


def test_twins_have_no_level_of_their_own_while_the_others_do():
    people = {f"p{pages}": [(pages, 5)] * 30 for pages in range(2, 5)}

    result = cp.search(visits_of(**people, twin=people["p2"]), classifier="c45").per_person()

    assert result.people["agg"].fillna(0).tolist() == [0, 1, 1, 0]


def test_stages_group_similar_people_and_end_at_single_ones():
    people = {f"p{pages:02}": [(pages, pages)] * 20 for pages in (2, 3, 4, 20, 21, 22)}

    staged = cp.search(visits_of(**people), classifier="c45").segments(branches=2)

    assert staged.members["segment"].str[:5].tolist() == ["all/1"] * 3 + ["all/2"] * 3
    assert len(staged.stages) == 5
    assert (staged.figures["agg"], staged.figures["accuracy"]) == (1, pytest.approx(1))


def test_stages_of_an_attribution_model_agree_with_naming_the_person_at_once():
    figures = cp.search(simulated(), threshold=0.7).segments().figures

    assert 0.5 < figures["accuracy"] == pytest.approx(figures["direct_accuracy"])
