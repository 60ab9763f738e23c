"""The capture policy's name models: fitting them, and counting what a default policy blocks.

python -m benchmarks.sensitive_sites train
python -m benchmarks.sensitive_sites measure FILE...     # one site a line
"""

import json
from importlib.resources import files
from pathlib import Path

import click
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from clickprint.genres import SENSITIVE_KINDS, sensitive_names, sensitive_sites
from clickprint.genres.guessing import site_name
from clickprint.genres.lists import listed_sites
from clickprint.genres.name_rules import MODELS_FILE
from clickprint.sites import suffix_rules, tenant_suffixes
from clickprint_consent.capture import Capture
from clickprint_consent.capture.exclusions import runs_of_letters
from clickprint_consent.policy import CapturePolicy, NameModel

SCALE = 100
LEAST_WEIGHT = 28
"""Smaller weights are dropped, which keeps the models small."""
MARGIN = 0.45
"""How far past the boundary a name must lie. The words find most sites, so the models can be strict."""
SHORTEST_NAME = 5
"""Shorter names are initials, which tell nothing of other sites that have the same ones."""


def fit(kind: str) -> NameModel:
    """One kind against the sites of no sensitive kind."""
    others = (genre for genre in listed_sites() if genre not in SENSITIVE_KINDS)
    inside = sorted({name for name in map(site_name, listed_sites()[kind]) if len(name) >= SHORTEST_NAME})
    outside = sorted({site_name(site) for genre in others for site in listed_sites()[genre]})
    letters = CountVectorizer(analyzer=runs_of_letters, binary=True)
    vectors = normalize(letters.fit_transform(inside + outside).astype(float))
    machine = LinearSVC(C=1, class_weight={True: 2}, dual=False)
    machine.fit(vectors, np.arange(vectors.shape[0]) < len(inside))
    weights = np.rint(machine.coef_[0] * SCALE).astype(int).tolist()
    runs = zip(letters.get_feature_names_out(), weights, strict=True)
    return {
        "kind": kind,
        "threshold": round((MARGIN - machine.intercept_[0]) * SCALE),
        "weights": {run: weight for run, weight in runs if abs(weight) >= LEAST_WEIGHT},
    }


@click.group()
def main() -> None:
    """Fit or measure the name models."""


@main.command()
def train() -> None:
    """Write the models that new policies get. A change makes each study's next amendment need re-consent."""
    lines = (json.dumps(fit(kind), separators=(",", ":")) for kind in sorted(SENSITIVE_KINDS))
    Path(str(files("clickprint.genres") / MODELS_FILE)).write_text("[\n" + ",\n".join(lines) + "\n]\n")


@main.command()
@click.argument("lists", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def measure(lists: tuple[Path, ...]) -> None:
    """Count the blocked sites of each list, leaving out those that the built-in lists name."""
    fields = {"suffixes": suffix_rules(), "tenant_suffixes": tenant_suffixes(), "inner_hosts": True}
    by_list = Capture(CapturePolicy.from_dict(fields | {"sensitive_sites": sensitive_sites()}))
    by_name = Capture(CapturePolicy.from_dict(fields | sensitive_names(SENSITIVE_KINDS)))
    known = {site for sites in listed_sites().values() for site in sites}
    for path in lists:
        sites = [site for site in set(path.read_text().split()) - known if by_list.reduce(f"https://{site}")]
        blocked = sum(by_name.reduce(f"https://{site}") is None for site in sites)
        share = blocked / max(len(sites), 1)
        click.echo(f"{path}: {blocked:,} of {len(sites):,} unlisted sites, {share:.1%}")


if __name__ == "__main__":
    main()
