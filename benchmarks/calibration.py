"""Whether stated rates are true, on simulated studies whose truth is known.

search  false claims, power and the coverage of intervals, from 2 to 100 people and 3 to 60 days
rates   false accepts and false alarms of calibrated models, beside the rates asked for
"""

import argparse
from contextlib import suppress
from typing import Any

import pandas as pd

import clickprint as cp
from clickprint.cores import in_parallel
from clickprint.evaluation import forward_split
from tests.rig.truths import TRUTHS, searches, study

SEEDS = {2: 100, 5: 80, 12: 40, 30: 20, 100: 10}
"""The studies simulated for each number of people."""
DAYS = (3, 14, 60)
_STRANGERS = 10


def search_tables(share: float) -> None:
    cells = [
        (truth, people, days, range(max(round(seeds * share), 2)))
        for truth in TRUTHS
        for people, seeds in SEEDS.items()
        for days in DAYS
    ]
    print_searches(pd.concat(in_parallel(searches, cells, None, prefer="processes")))


def print_searches(runs: pd.DataFrame) -> None:
    for measure in runs.columns[3:]:
        table = runs.pivot_table(measure, ["truth", "days"], "people", sort=False)
        print(f"\n{measure.capitalize()}, by people\n{table.to_string(float_format='{:.0%}'.format)}")
    overall = runs.groupby("truth", sort=False)[list(runs.columns[3:])].mean()
    print(f"\nAll {len(runs):,} studies\n{overall.to_string(float_format='{:.1%}'.format, na_rep='-')}")


def error_rates(method: str, people: int, seed: int) -> dict[str, Any]:
    """One model's errors on later sessions, at the default rates of 5% and 2 in 1,000 visits."""
    earlier, later = forward_split(study("strong", people + _STRANGERS, 28, seed))
    known = earlier["participant"].unique()[:people]
    model = cp.Attributor(method, jobs=1).fit(earlier[earlier["participant"].isin(known)], calibrate=True)
    row = {"method": method, "people": people, "rate stated": not model.cautions}
    with suppress(cp.InputError):
        row["false accepts"] = model.recognise(later[~later["participant"].isin(known)])["accepted"].mean()
        watched = pd.concat(model.verify(later[later["participant"] == name], name) for name in known[:20])
        row["false alarms"] = 1000 * watched["alarm"].mean()
    return row


def rate_table(share: float) -> None:
    rows = [
        error_rates(method, people, seed)
        for method in ("signature", "markov", "frequency-tree")
        for people, seeds in {3: 30, 5: 30, 12: 15, 20: 15, 50: 8}.items()
        for seed in range(max(round(seeds * share), 2))
    ]
    table = pd.DataFrame(rows).groupby(["method", "people"], sort=False).mean()
    formats: Any = {"rate stated": "{:.0%}".format, "false accepts": "{:.1%}".format}
    print(table.to_string(formatters=formats, float_format="{:.1f}".format))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["search", "rates"])
    parser.add_argument("--share", type=float, default=1, help="run this share of the usual seeds")
    arguments = parser.parse_args()
    {"search": search_tables, "rates": rate_table}[arguments.part](arguments.share)


if __name__ == "__main__":
    main()
