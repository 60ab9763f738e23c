"""`crf`: a linear-chain conditional random field for each person (Equations 1 to 4).

The labels are the person's own states. What is observed of a visit is the pause before it, the time of day,
the page type and the words of its title. A session's score is how likely the field finds its real labels.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from clickprint.arrays import Integers, Mask, distinct_pairs
from clickprint.attribution.browsing import DAY, Browsing, Floats
from clickprint.attribution.methods.profiles import Profiles, Settings, fit_each
from clickprint.attribution.methods.repertoires import Repertoires
from clickprint.attribution.methods.symbols import Alphabet, pause_bins, sum_rows
from clickprint.attribution.methods.trellis import best_path, chain_scores

_LABELS = 16
_LATEST_VISITS = 3000
_TITLE_WORDS = 200
_PARTS_OF_DAY = 6
TRAINING = {"c1": 0.0, "c2": 1.0, "max_iterations": 30, "feature.possible_transitions": True}
_NEVER = -30.0
"""The weight of a label that a person has no symbol for."""
_CELLS = 1 << 26
_WORD = re.compile(r"[^\W\d]{3,}")


@dataclass(frozen=True)
class RandomField(Profiles):
    repertoires: Repertoires
    features: list[str]
    local: Floats
    """People × features × labels. The first feature holds for every visit."""
    steps: Floats
    best: bool

    @classmethod
    def fit(cls, browsing: Browsing, owners: Integers, settings: Settings) -> Self:
        repertoires = Repertoires.fit(browsing, owners, settings, _LABELS)
        features = _features(browsing, repertoires.habits.alphabet)
        observed, kinds = observe(browsing, repertoires.habits.alphabet, features)
        labels, people = repertoires.own_states(browsing, owners), owners[browsing.session]
        latest = [rows[-_LATEST_VISITS:] for rows in pd.Series(people).groupby(people).indices.values()]
        tasks = [
            (observed[kinds[rows]], labels[rows], browsing.first[rows], repertoires.size) for rows in latest
        ]
        fitted = fit_each(train_field, tasks, settings)
        local, steps = (np.array(weights, np.float32) for weights in zip(*fitted, strict=True))
        # A label that training never met, usually "other", would otherwise be as likely as an average one.
        unmet = np.array([np.bincount(labels[rows], minlength=repertoires.size) == 0 for rows in latest])
        shares = np.log(repertoires.shares.clip(np.exp(_NEVER)))
        local[:, 0] = np.where(unmet, shares, local[:, 0])
        return cls(repertoires, features, local, steps, settings.paths == "best")

    def visits_at_once(self, people: int) -> int:
        return _CELLS // (people * self.repertoires.size)

    @cached_property
    def _by_feature(self) -> Floats:
        return np.moveaxis(self.local, 0, -1).reshape(len(self.features), -1)

    def _local_weights(self, browsing: Browsing) -> tuple[Floats, Integers]:
        """Kinds of visit × labels × people, and each visit's kind.

        A cell is the part of Equation 3 that does not involve the previous label.
        """
        observed, kinds = observe(browsing, self.repertoires.habits.alphabet, self.features)
        return (observed @ self._by_feature).reshape(-1, self.repertoires.size, len(self.local)), kinds

    def label_scores(self, browsing: Browsing) -> Floats:
        """The weight of the real labels, less the log of the sum over all labellings, or less the best's."""
        repertoires, (local, kinds) = self.repertoires, self._local_weights(browsing)
        codes, kind, symbols = distinct_pairs(kinds, repertoires.habits.alphabet.symbols(browsing))
        own = local[kind[:, None], repertoires.states(symbols), np.arange(len(self.local))]
        with_start = np.pad(self.steps, ((0, 0), (0, 1), (0, 0)))
        real = sum_rows(browsing, codes, own) + repertoires.step_scores(browsing, with_start)
        steps = np.moveaxis(self.steps, 0, -1)
        return real - chain_scores(
            np.zeros_like(steps[0]), steps, local, kinds, browsing.bounds, best=self.best
        )

    def scores(self, browsing: Browsing) -> Floats:
        return self.label_scores(browsing) + self.repertoires.detail_scores(browsing)

    def decode(self, session: Browsing, person: int) -> list[str]:
        local, kinds = self._local_weights(session)
        path = best_path(np.zeros(self.repertoires.size), self.steps[person], local[kinds, :, person])
        names = self.repertoires.names(person)
        return [names[label] for label in path]


def _descriptions(browsing: Browsing, alphabet: Alphabet) -> list[tuple[Integers, list[list[str]]]]:
    """Ways of describing visits: a code for each visit, and the features that each code stands for."""
    waited = pause_bins(np.roll(browsing.pause, 1), alphabet.edges)
    part_of_day = (browsing.clock % DAY * _PARTS_OF_DAY // DAY).astype(np.int64)
    described = [
        (browsing.first.astype(np.int64), [["always"], ["always", "first"]]),
        (waited, [[f"pause {number}"] for number in range(alphabet.bins)]),
        (part_of_day, [[f"time {number}"] for number in range(_PARTS_OF_DAY)]),
    ]
    if "page_type" in browsing.visits:
        codes, types = browsing.names("page_type")
        described.append((codes, [[f"type {name}"] for name in types]))
    if "title" in browsing.visits:
        codes, titles = pd.factorize(browsing.visits["title"].astype("str").fillna(""))
        described.append((codes, [sorted({f"word {w}" for w in _WORD.findall(t.lower())}) for t in titles]))
    return described


def _features(browsing: Browsing, alphabet: Alphabet) -> list[str]:
    names: list[str] = []
    for _, described in _descriptions(browsing, alphabet):
        counts = Counter(name for features in described for name in features)
        names += [name for name, _ in counts.most_common(_TITLE_WORDS)]
    return names


def observe(browsing: Browsing, alphabet: Alphabet, features: list[str]) -> tuple[sparse.csr_array, Integers]:
    """Kinds of visit × features, 1 where a feature holds, and each visit's kind."""
    columns = {name: column for column, name in enumerate(features)}
    observed = sparse.csr_array((1, len(features)), dtype=np.float32)
    kinds: Integers = np.zeros(len(browsing.visits), np.int64)
    for codes, described in _descriptions(browsing, alphabet):
        held = [[columns[name] for name in names if name in columns] for names in described]
        cells, bounds = np.fromiter(chain(*held), np.int32), np.cumsum([0, *map(len, held)])
        table = sparse.csr_array((np.ones(len(cells), np.float32), cells, bounds), (len(held), len(features)))
        kinds, so_far, added = distinct_pairs(kinds, codes)
        observed = observed[so_far] + table[added]
    return observed, kinds


def train_field(
    observed: sparse.csr_array, labels: Integers, first: Mask, size: int
) -> tuple[Floats, Floats]:
    """CRFsuite's weights for one person: features × labels, and labels × labels."""
    import pycrfsuite

    trainer = pycrfsuite.Trainer("lbfgs", TRAINING, verbose=False)
    names = observed.indices.astype(str).tolist()
    items = [names[low:high] for low, high in pairwise(observed.indptr)]
    for low, high in pairwise(np.union1d(np.flatnonzero(first), [0, len(labels)])):
        trainer.append(items[low:high], labels[low:high].astype(str).tolist())
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "field"))
        trainer.train(path)
        with pycrfsuite.Tagger().open(path) as tagger:
            learnt = tagger.info()
    local, steps = np.zeros((observed.shape[1], size)), np.zeros((size, size))
    for table, weights in ((local, learnt.state_features), (steps, learnt.transitions)):
        for (row, label), weight in weights.items():
            table[int(row), int(label)] = weight
    return local, steps
