import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

import clickprint as cp
from clickprint.c45.tree import SortedTable
from clickprint.simulation import simulate
from tests.rig import weka


def noisy_table(rows=300, seed=0):
    table, labels = make_classification(rows, 6, n_informative=4, n_classes=4, flip_y=0.2, random_state=seed)
    return table.round(1), labels


def entropy(labels):
    return stats.entropy(np.bincount(labels), base=2)


def textbook_split(table, labels, classes):
    """The split of one node, straight from the definitions."""
    size, candidates = len(labels), []
    least = max(2, min(25, size / classes / 10))
    for feature, column in enumerate(table.T):
        sides = [column <= value for value in np.unique(column)]
        sides = [side for side in sides if least <= side.sum() <= size - least]
        gains = [
            entropy(labels) - side.mean() * entropy(labels[side]) - (~side).mean() * entropy(labels[~side])
            for side in sides
        ]
        if sides and (gain := max(gains) - np.log2(len(sides)) / size) > 1e-6:
            side = sides[np.argmax(np.round(gains, 9))]
            candidates.append((gain, round(gain / entropy(side.astype(int)), 9), feature, side))
    average = sum(candidate[0] for candidate in candidates) / len(candidates)
    return max((each for each in candidates if each[0] >= average - 0.001), key=lambda each: each[1])[2:]


def test_passes_scikit_learns_estimator_checks():
    results = check_estimator(cp.C45Classifier(), on_skip=None)

    assert sum(result["status"] == "passed" for result in results) > 45


def test_agrees_with_wekas_j48_on_twelve_tables(tmp_path):
    if not (weka.WEKA.exists() and shutil.which("java")):
        pytest.skip("needs Weka: apt-get install weka")

    compared = pd.DataFrame(weka.agreement(simulate(25, sessions=40, visits_per_session=4), tmp_path))

    assert len(compared) == 12
    assert (compared["accuracy"] - compared["weka_accuracy"]).abs().mean() < 0.01
    assert ((compared["leaves"] / compared["weka_leaves"] - 1).abs() <= 0.1).all()


@pytest.mark.parametrize("seed", range(2))
def test_every_split_is_the_one_that_the_definitions_give(seed):
    table, labels = noisy_table(120, seed)
    tree = cp.C45Classifier(prune=False).fit(table, labels).tree_

    assert len(tree.leaves) > 10
    for node, tests in tree.walk():
        rows = np.ones(len(table), dtype=bool)
        for feature, above, threshold in tests:
            rows &= (table[:, feature] > threshold) == above
        assert sorted(tree.labels_at(node)) == sorted(labels[rows])
        if not tree.is_leaf(node):
            feature, threshold, _ = tree.split(node)
            expected, side = textbook_split(table[rows], labels[rows], classes=4)
            assert feature == expected
            assert ((table[rows, feature] <= threshold) == side).all()


def test_tree_prints_as_in_the_paper_and_cuts_at_a_training_value():
    table = pd.DataFrame({"pages": [1, 2, 3, 3, 10, 11, 12]})

    model = cp.C45Classifier().fit(table, list("aaabbbb"))

    assert model.export_text() == "pages <= 3: a (4/1)\npages > 3: b (3)"
    assert model.predict_proba(pd.DataFrame({"pages": [3, 4]})).tolist() == [[0.75, 0.25], [0, 1]]


def test_pruning_shrinks_the_tree_and_leaves_describe_the_rows_that_reach_them():
    table, labels = noisy_table(1500)
    models = [cp.C45Classifier(**options) for options in ({"prune": False}, {}, {"confidence": 0.01})]

    sizes = [model.fit(table, labels).get_n_leaves() for model in models]

    assert sizes[0] > sizes[1] > sizes[2]
    for model in models:
        reached = model.apply(table)
        for leaf in model.tree_.leaves:
            assert sorted(model.tree_.labels_at(leaf)) == sorted(labels[reached == leaf])
        assert (model.predict(table) == model.predict_proba(table).argmax(axis=1)).all()


@pytest.mark.parametrize("jobs", [1, 2])
def test_cross_predict_equals_fitting_each_fold_on_its_own(jobs):
    table, labels = noisy_table(2100)
    folds = np.arange(len(labels)) % 10

    expected = cross_val_predict(cp.C45Classifier(), table, labels, cv=PredefinedSplit(folds))

    assert (cp.C45Classifier().cross_predict(table, labels, folds, n_jobs=jobs) == expected).all()


@pytest.mark.parametrize("shift", [0, -1])
def test_sparse_table_gives_the_same_tree_as_a_dense_one(shift):
    random = np.random.default_rng(0)
    labels = random.integers(30, size=600)
    counts = random.poisson(random.gamma(0.1, 2, (30, 200))[labels])
    counts[:, 0], counts[:, 1], counts[:, 2] = 0, counts[:, 1] + 1, counts[:, 2] + shift

    dense, thin = (cp.C45Classifier().fit(table, labels) for table in (counts, sparse.csr_array(counts)))

    assert thin.get_n_leaves() >= 30
    assert thin.export_text() == dense.export_text()
    assert (thin.predict(sparse.csr_array(counts)) == dense.predict(counts)).all()


@pytest.mark.parametrize("scale", [1e-12, 1e300])
def test_units_do_not_change_the_tree(scale):
    table, labels = noisy_table()

    plain, scaled = (cp.C45Classifier().fit(table * factor, labels) for factor in (1, scale))

    assert (plain.apply(table) == pickle.loads(pickle.dumps(scaled)).apply(table * scale)).all()


def test_constant_features_give_one_leaf_of_the_commonest_class():
    model = cp.C45Classifier().fit(np.ones((5, 2)), list("abbba"))

    assert model.get_n_leaves() == 1
    assert model.predict([[0, 9]]).tolist() == ["b"]


@pytest.mark.parametrize(
    "options", [{"confidence": 0}, {"confidence": 0.9}, {"min_leaf": 0}, {"min_leaf": 1.5}]
)
def test_option_out_of_range_is_named(options):
    with pytest.raises(cp.InputError, match=next(iter(options))):
        cp.C45Classifier(**options).fit(*noisy_table())


def test_columns_are_sorted_whatever_their_range():
    random = np.random.default_rng(0)
    close = random.normal(size=500) * 1e-9
    columns = [random.normal(size=500), np.zeros(500), close, np.sign(close) * 1e308, close * 1e-310]
    table = np.column_stack([*columns, np.append(close[1:], 1e6), random.integers(3, size=500) + close])

    bounds, rows, values, floors = SortedTable(table, np.arange(500) % 2).columns

    for feature, column in enumerate(table.T):
        own = slice(bounds[feature], bounds[feature + 1])
        assert floors[feature] == column.min()
        assert (
            values[own].tolist() == column[rows[own]].tolist() == sorted(column[column > column.min()])[::-1]
        )
