"""From scores to probabilities, to "unknown", and to alarms.

Everything is learnt in forward trials inside the training data. Each trial leaves some people out altogether,
so that their sessions show how a stranger scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clickprint.arrays import Integers, Mask
from clickprint.attribution.browsing import Browsing, Floats, is_early
from clickprint.attribution.logit import fit_logit, log_softmax
from clickprint.attribution.methods.profiles import Profiles, Settings
from clickprint.attribution.watching import THRESHOLDS, alarms, support, windows
from clickprint.errors import InputError

FEWEST_PEOPLE = 3
STRANGER = -1
_TRIALS = 4
_ENOUGH_STRANGERS = 100
_TRIAL_CELLS = 1_000_000
_WATCHED_PEOPLE = 15
_WATCHED_VISITS = 400


class TooLittleDataError(InputError):
    """The data is sound, but there is not enough of it for what was asked."""


def check_false_accept(rate: float) -> None:
    if not 0 < rate <= 1:
        raise InputError(f"The false-accept rate is {rate:g}. Give a share above 0 and up to 1.")


@dataclass(frozen=True)
class Scored:
    """Sessions' scores, with the column of each one's owner (or `STRANGER`) and its number of visits."""

    scores: Floats
    truth: Integers
    lengths: Integers

    def known(self) -> "Scored":
        kept = self.truth != STRANGER
        return Scored(self.scores[kept], self.truth[kept], self.lengths[kept])


@dataclass(frozen=True)
class Temperature:
    """Probabilities are the softmax of scores × scale ÷ visits ^ damping, which keeps their order.

    The damping is for methods that treat visits as independent, and so grow overconfident in long sessions.
    """

    scale: float
    damping: float

    @classmethod
    def fit(cls, trials: list[Scored]) -> Self:
        from scipy.optimize import minimize

        sessions = sum(len(trial.truth) for trial in trials)
        spread = sum(float(trial.scores.std(axis=1).sum()) for trial in trials) / sessions or 1.0
        # Laplace's rule: a few sessions, all named rightly, do not prove certainty.
        doubt = 1 / (sessions + 2)

        def loss(point: Floats) -> tuple[float, Floats]:
            total, slopes = 0.0, np.zeros(2)
            for trial in trials:
                logs = cls(np.exp(point[0]) / spread, point[1]).log_chances(
                    trial.scores.astype(np.float64), trial.lengths
                )
                aim = (1 - doubt) * logs[np.arange(len(logs)), trial.truth] + doubt * logs.mean(axis=1)
                by_scale = (np.exp(logs) * logs).sum(axis=1) - aim
                total -= aim.sum()
                slopes += by_scale.sum(), -by_scale @ np.log(trial.lengths)
            return total / sessions, slopes / sessions

        found = minimize(loss, [0, 0.25], jac=True, method="L-BFGS-B", bounds=[(-10, 10), (-0.5, 1)]).x
        return cls(float(np.exp(found[0]) / spread), float(found[1]))

    def logits(self, scores: Floats, lengths: Integers) -> Floats:
        return np.asarray(
            scores * (self.scale * lengths[:, None] ** -float(self.damping)).astype(scores.dtype)
        )

    def log_chances(self, scores: Floats, lengths: Integers) -> Floats:
        return log_softmax(self.logits(scores, lengths))

    def signs_of_familiarity(self, scores: Floats, lengths: Integers) -> Floats:
        """Sessions × signs that the best candidate is the owner."""
        logits = self.logits(scores, lengths)
        second, best = np.partition(logits, -2, axis=1)[:, -2:].T
        signs = [best - second, best - logits.mean(axis=1), log_softmax(logits).max(axis=1)]
        return np.column_stack([*signs, np.log(lengths), np.ones(len(best))])


@dataclass(frozen=True)
class Calibration:
    temperature: Temperature
    weights: Floats
    """Of the signs of familiarity."""
    strangers: Floats
    """The familiarity of strangers' sessions, sorted."""
    false_alarms: Floats
    """For each of the `THRESHOLDS`: alarms in 1,000 visits of the true owner."""

    @classmethod
    def fit(cls, method: type[Profiles], browsing: Browsing, owners: Integers, settings: Settings) -> Self:
        people = int(owners.max()) + 1
        early = is_early(browsing.progress(owners), owners)
        if len(np.unique(owners[~early])) < FEWEST_PEOPLE:
            raise TooLittleDataError(
                f"Calibration leaves people out in turn, so it needs {FEWEST_PEOPLE} people "
                "with two sessions or more each. Add data, or use the uncalibrated scores."
            )
        random = np.random.default_rng(settings.seed)
        count = min(people, _TRIALS)
        turn = random.permutation(people) % count
        # Among many people one turn leaves out strangers enough, and it then takes the samples of the others.
        turns = min(count, -(-_ENOUGH_STRANGERS * count // people))
        sampled = max(_TRIAL_CELLS // people, 1000) * count // turns
        trials, watched = [], []
        for number in range(turns):
            columns = np.where(turn != number, np.cumsum(turn != number) - 1, STRANGER)[owners]
            training = early & (columns != STRANGER)
            profiles = method.fit(browsing.select(training), columns[training], settings)
            rows = random.permutation(np.flatnonzero(~training))[:sampled]
            later = browsing.select(rows)
            scores = profiles.all_scores(later, columns.max() + 1, settings.jobs)
            trials.append(Scored(scores, columns[rows], later.lengths))
            # Each person is watched in one trial only: the one before they are left out.
            waiting = np.unique(owners[~early & (turn[owners] == (number + 1) % count)])
            for person in random.permutation(waiting)[: _WATCHED_PEOPLE * count // turns]:
                own = np.flatnonzero(~early & (owners == person))
                stream = windows(browsing.select(own), _WATCHED_VISITS)
                scores = profiles.all_scores(stream, columns.max() + 1)
                watched.append(Scored(scores, columns[own[:1]], stream.lengths))
        return cls._from_trials(trials, watched)

    @classmethod
    def _from_trials(cls, trials: list[Scored], watched: list[Scored]) -> Self:
        temperature = Temperature.fit([trial.known() for trial in trials])
        signs = np.vstack([temperature.signs_of_familiarity(trial.scores, trial.lengths) for trial in trials])
        right = np.concatenate([trial.scores.argmax(axis=1) == trial.truth for trial in trials])
        strange = np.concatenate([trial.truth == STRANGER for trial in trials])
        weights = fit_logit(np.stack([0 * signs, signs], axis=1), right.astype(np.int64), penalty=1)
        streams = [
            support(temperature.log_chances(stream.scores, stream.lengths), int(stream.truth[0]))
            for stream in watched
        ]
        raised = sum(alarms(stream, THRESHOLDS)[1].sum(axis=0) for stream in streams)
        rates = 1000 * (raised + np.full(len(THRESHOLDS), 0.5)) / max(sum(map(len, streams)), 1)
        return cls(temperature, weights, np.sort(signs[strange] @ weights), rates)

    def accepts(self, scores: Floats, lengths: Integers, false_accept: float) -> Mask:
        """Whether each session is more familiar than all but this share of strangers' (a conformal test)."""
        check_false_accept(false_accept)
        # A stranger may resemble anybody, so false accepts grow with the people known, and trials knew fewer.
        tries = (len(self.strangers) + 1) * (1 - 1 / min(scores.shape[1], _TRIALS))
        if false_accept * tries < 1:
            raise TooLittleDataError(
                f"A false-accept rate of {false_accept:g} cannot be calibrated on {len(self.strangers)} "
                f"sessions. Choose {np.ceil(1e4 / tries) / 1e4:g} or more, or add data."
            )
        familiarity = self.temperature.signs_of_familiarity(scores, lengths) @ self.weights
        as_familiar = len(self.strangers) - np.searchsorted(self.strangers, familiarity)
        return np.asarray(as_familiar + 1 <= false_accept * tries)

    def alarm_threshold(self, false_alarms: float) -> float:
        """The lowest threshold at which owners raised no more alarms than this in 1,000 visits."""
        if not false_alarms > 0:
            raise InputError(
                f"The false-alarm rate is {false_alarms:g}. Give alarms in 1,000 visits, above 0."
            )
        return float(THRESHOLDS[self.false_alarms <= false_alarms].min(initial=THRESHOLDS[-1]))
