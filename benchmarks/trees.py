"""C45Classifier beside scikit-learn's entropy tree and Weka's J48. Needs `apt-get install weka`.

speed      10-fold cross-validation on the same windows and folds, in CPU time (also needs a JDK)
search     a whole search by the paper's protocol, beside scikit-learn on its levels' ready-made windows
agreement  accuracy and leaves on the same splits of twelve tables
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

import clickprint as cp
from clickprint.aggregation.pool import choose_pool
from clickprint.aggregation.settings import Settings
from clickprint.aggregation.trials import FeatureTrial, begin_trial, stratified_folds
from clickprint.simulation import simulate
from tests.rig.weka import Array, agreement, java, windows, write_arff

FOLDS = 10


def least_cpu(work: Callable[[], Array], runs: int) -> tuple[float, Array]:
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def speed(visits: pd.DataFrame, folder: Path) -> Iterator[dict[str, Any]]:
    for people, level in ((10, 10), (100, 10), (100, 5)):
        table, labels = windows(visits, people, level)
        folds = stratified_folds(labels, FOLDS, 0)
        ours, predicted = least_cpu(partial(cp.C45Classifier().cross_predict, table, labels, folds), 5)
        peer = DecisionTreeClassifier(criterion="entropy", random_state=0)
        theirs, guessed = least_cpu(
            partial(cross_val_predict, peer, table, labels, cv=PredefinedSplit(folds)), 5
        )
        file = write_arff(folder / "folds.arff", np.column_stack([folds, table]), labels, labels.max() + 1)
        weka_accuracy, weka, hot = map(
            float, java(Path(__file__).with_name("WekaFolds.java"), file, FOLDS).split()
        )
        yield {
            "people": labels.max() + 1,
            "agg": level,
            "windows": len(labels),
            "seconds": ours,
            "sklearn_seconds": theirs,
            "weka_seconds": weka,
            "hot_weka_seconds": hot,
            "times_sklearn": theirs / ours,
            "times_weka": weka / ours,
            "times_hot_weka": hot / ours,
            "accuracy": np.mean(predicted == labels),
            "sklearn_accuracy": np.mean(guessed == labels),
            "weka_accuracy": weka_accuracy,
        }


def search(visits: pd.DataFrame, folder: Path) -> Iterator[dict[str, Any]]:
    """The peer is spared making the windows, the intervals and the tests. Both run the control."""
    settings = Settings.of("paper", people=40)
    pool, peer = choose_pool(visits, settings), DecisionTreeClassifier(criterion="entropy", random_state=0)
    visits = visits[visits["participant"].isin(pool.people)]
    ours, levels = least_cpu(lambda: np.array(cp.search(visits, preset="paper", people=40).probes), 5)
    theirs = 0.0
    for trial, level in product([begin_trial(pool, settings, shuffle) for shuffle in (None, 0)], levels):
        assert isinstance(trial, FeatureTrial)
        starts = trial.test_starts(level)
        table, labels = trial.features.windows(trial.rows, starts, level), trial.owners[starts]
        folds = PredefinedSplit(stratified_folds(labels, FOLDS, 0))
        theirs += least_cpu(partial(cross_val_predict, peer, table, labels, cv=folds), 1)[0]
    yield {
        "people": len(pool.people),
        "sessions": len(pool.testing.owners),
        "levels": len(levels),
        "seconds": ours,
        "sklearn_seconds": theirs,
        "times_sklearn": theirs / ours,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["speed", "search", "agreement"])
    parser.add_argument("--data", type=Path, help="browsing to use in place of 100 simulated people")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    visits = cp.sessionize(cp.read(options.data) if options.data else simulate(100, sessions=(30, 100)))
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame(
            {"speed": speed, "search": search, "agreement": agreement}[options.part](visits, Path(folder))
        )
    print(
        table.to_json(orient="records", indent=2) if options.json else table.round(4).to_string(index=False)
    )


if __name__ == "__main__":
    main()
