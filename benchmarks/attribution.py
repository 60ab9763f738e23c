"""Accuracy and speed of attribution and of genres.

    python benchmarks/attribution.py methods FILE [--method NAME ...] [--json]
    python benchmarks/attribution.py genres [--json]
    python benchmarks/attribution.py scale [--people 4853] [--sessions 550000] [--json]

Times are wall-clock, with CPU time beside them. They leave out reading the file and loading libraries.
"""

import argparse
import json
import os
import resource
import time
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import sklearn.svm  # noqa: F401

import clickprint as cp
from clickprint.attribution import METHODS
from clickprint.attribution.measures import closed_world
from clickprint.evaluation import forward_split
from clickprint.genres import UNKNOWN, GenreModel
from clickprint.genres.guessing import NameClassifier, site_name
from clickprint.genres.rules import genres_of_listed_sites
from clickprint.simulation import simulate

Result = TypeVar("Result")

SINGLE_SESSIONS = 200
GENRE_VISITS = 1_000_000
UNLISTED_HOSTS = 25_000
FOLDS = 5


def timed(work: Callable[[], Result]) -> tuple[Result, dict[str, float]]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}


def methods(options: argparse.Namespace) -> list[dict[str, Any]]:
    """Each method on one file, with the time to score a single session through `Attributor.scores`."""
    earlier, later = forward_split(cp.sessionize(cp.read(options.file)))
    sessions = [session for _, session in later.groupby("session")]
    sessions = sessions[:: len(sessions) // SINGLE_SESSIONS + 1]
    rows = []
    for method in options.method or METHODS:
        model, few = cp.Attributor(method), simulate(3, 5)
        model.fit(few).scores(few)  # loads the libraries and the compiled code
        figures, whole = timed(partial(closed_world, model, earlier, later))
        singly = pd.DataFrame([timed(partial(model.scores, session))[1] for session in sessions]) * 1000
        rows.append(
            {
                "method": method,
                **figures,
                "cpu_seconds": whole["cpu_seconds"],
                "one_session_median_ms": singly["seconds"].median(),
                "one_session_mean_cpu_ms": singly["cpu_seconds"].mean(),
            }
        )
    return rows


def genres(options: argparse.Namespace) -> list[dict[str, Any]]:
    """A million simulated visits, each time with a new model, and the classifier on sites held out."""
    random = np.random.default_rng(0)
    visits = simulate(1000, sessions=90).head(GENRE_VISITS)
    names = ["".join(letters) for letters in random.choice(list("abcdeiklmnoprstu"), (UNLISTED_HOSTS, 10))]
    unlisted = "www." + pd.Series(random.choice(names, len(visits))) + ".com"
    host = unlisted.where(random.random(len(visits)) < 0.2, visits["host"])
    url = "https://" + host + visits["url"].str.replace(r"^https://[^/]+", "", regex=True)
    tables = {
        "a fifth on unlisted hosts": visits.assign(host=host, url=url),
        "and every URL distinct": visits.assign(host=host, url=url + "/" + visits.index.astype("str")),
    }
    rows: list[dict[str, Any]] = [
        {"case": case, "visits": len(table), **timed(partial(GenreModel().classify, table))[1]}
        for case, table in tables.items()
    ]
    listed = pd.Series(genres_of_listed_sites())
    fold = listed.index.map(lambda site: zlib.crc32(site_name(site).encode()) % FOLDS)
    guesses = pd.Series(UNKNOWN, listed.index)
    for held in (fold == number for number in range(FOLDS)):
        classifier = NameClassifier(dict(zip(listed.index[~held], listed[~held], strict=True)))
        guesses[held] = np.array(classifier.genres(list(listed.index[held])))
    answered = guesses != UNKNOWN
    quality = {"answered": answered.mean(), "agreement": (guesses == listed)[answered].mean()}
    return [*rows, {"case": "classifier on held-out sites", "sites": len(listed), **quality}]


def scale(options: argparse.Namespace) -> list[dict[str, Any]]:
    """`signature` at the size of the paper's data. The peak memory includes the simulated table."""
    each = -(-options.sessions // options.people)
    earlier, later = forward_split(cp.sessionize(simulate(options.people, sessions=each, categorical=True)))
    model, training = timed(partial(cp.Attributor().fit, earlier))
    named, scoring = timed(partial(model.predict, later))
    return [
        {
            "people": options.people,
            "sessions": each * options.people,
            "visits": len(earlier) + len(later),
            "accuracy": (named == later.groupby("session")["participant"].first().astype("str")).mean(),
            **{f"train_{name}": value for name, value in training.items()},
            **{f"score_{name}": value for name, value in scoring.items()},
            "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__, help=run.__doc__) for run in (methods, genres, scale)}
    for run, command in parsers.items():
        command.add_argument("--json", action="store_true")
        command.set_defaults(run=run)
    parsers[methods].add_argument("file")
    parsers[methods].add_argument("--method", action="append", choices=METHODS)
    parsers[scale].add_argument("--people", type=int, default=4853)
    parsers[scale].add_argument("--sessions", type=int, default=550_000)
    options = parser.parse_args()
    rows, load = options.run(options), round(os.getloadavg()[0], 1)
    if options.json:
        print(json.dumps({"load": load, "results": rows}, indent=2, default=float))
    else:
        print(pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.3f}".format))
        print(f"Load average: {load}")


if __name__ == "__main__":
    main()
