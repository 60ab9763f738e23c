"""Weka's J48, which C45Classifier is compared with, and the tables to compare them on."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from sklearn import datasets

import clickprint as cp
from clickprint.aggregation.pool import choose_pool
from clickprint.aggregation.settings import Settings
from clickprint.aggregation.trials import FeatureTrial, stratified_folds

Array = NDArray[Any]

WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


def java(*arguments: object) -> str:
    command = ["java", "-cp", str(WEKA), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write_arff(path: Path, table: Array, labels: Array, classes: int) -> Path:
    lines = ["@relation table", *(f"@attribute x{column} numeric" for column in range(table.shape[1]))]
    lines += [f"@attribute class {{{','.join(map(str, range(classes)))}}}", "@data"]
    lines += [
        ",".join(map(repr, [*row, label])) for row, label in zip(table.tolist(), labels.tolist(), strict=True)
    ]
    path.write_text("\n".join(lines))
    return path


def windows(visits: pd.DataFrame, people: int, level: int) -> tuple[Array, Array]:
    settings = Settings.of("paper", people=people)
    return FeatureTrial(choose_pool(visits, settings), settings).training_windows(level)


def agreement(visits: pd.DataFrame, folder: Path) -> Iterator[dict[str, Any]]:
    tables = {
        name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("iris", "wine", "breast_cancer", "digits")
    }
    tables |= {
        "noisy labels": datasets.make_classification(
            900, n_informative=6, n_classes=4, flip_y=0.3, random_state=0
        ),
        "moons": datasets.make_moons(900, noise=0.35, random_state=0),
        "shells": datasets.make_gaussian_quantiles(n_samples=900, n_features=4, random_state=0),
    }
    for people, level in ((2, 3), (10, 1), (10, 10), (25, 5), (25, 15)):
        tables[f"{people} people, level {level}"] = windows(visits, people, level)
    for name, (table, labels) in tables.items():
        held = stratified_folds(labels, 3, 0) == 0
        training = write_arff(folder / "training.arff", table[~held], labels[~held], labels.max() + 1)
        test = write_arff(folder / "test.arff", table[held], labels[held], labels.max() + 1)
        output = java(
            "-XX:TieredStopAtLevel=1", "weka.classifiers.trees.J48", "-t", training, "-T", test, "-v"
        )
        leaves, right = map(
            int, re.findall(r"(?:Number of Leaves\s*:|Correctly Classified Instances)\s*(\d+)", output)
        )
        tree = cp.C45Classifier().fit(table[~held], labels[~held])
        yield {
            "table": name,
            "accuracy": tree.score(table[held], labels[held]),
            "weka_accuracy": right / held.sum(),
            "leaves": tree.get_n_leaves(),
            "weka_leaves": leaves,
        }
