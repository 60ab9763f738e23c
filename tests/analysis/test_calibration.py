"""A quick, seeded part of the calibration benchmark."""

import numpy as np
import pytest

from clickprint.evaluation import person_interval
from tests.rig.truths import searches


@pytest.mark.parametrize(("truth", "people", "days"), [("no signal", 2, 3), ("calendar only", 6, 8)])
def test_people_who_browse_alike_give_a_claim_in_at_most_one_study_of_twenty(truth, people, days):
    runs = searches(truth, people, days, range(20))

    assert runs["level claimed"].mean() <= runs["difference claimed"].mean() <= 0.05


def test_a_strong_signal_is_found_and_intervals_cover():
    runs = searches("strong", 5, 14, range(15))

    assert runs["level claimed"].mean() >= 0.9
    assert runs["coverage"].mean() >= 0.93


def test_a_short_pilot_with_a_signal_is_not_told_that_more_data_will_not_help():
    assert not searches("weak", 8, 3, range(10))["told that more will not help"].any()


@pytest.mark.parametrize(("right", "wrong", "cases"), [(1, 1, 5), (4, 1, 50), (20, 1, 20)])
def test_interval_covers_the_mean_of_five_peoples_population_and_always_has_width(right, wrong, cases):
    random, owners = np.random.default_rng(0), np.arange(5).repeat(cases)
    studies = (random.random(len(owners)) < random.beta(right, wrong, 5)[owners] for _ in range(1000))

    low, high = np.transpose([person_interval(hits, owners) for hits in studies])

    assert ((low <= right / (right + wrong)) & (right / (right + wrong) <= high)).mean() >= 0.93
    assert (high - low).min() > 0.02
