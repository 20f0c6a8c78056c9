"""Images and RAM as short vectors, so that the label model need not know of pixels or bits."""

from dataclasses import replace

import numpy as np
from scipy import stats

from usn.audit.models.categorical.encoders import Encoder
from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.fitting import FOLDS, GCE_EXPONENT, UPDATES
from usn.audit.sampling import NO_LABEL, split_into_folds
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.config.methods import MethodSettings, TrainingSettings
from usn.data.value import Demonstrations
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.spaces.frames import ImageChanges, StateArray, map_states

ANSWER_SCALE = 4  # About the range of a standardised feature.
# A few passes over a small file of frames; more would memorise it. An image's changes are sparse,
# so they take longer to learn from and are harder to memorise.
ROWS_PER_UPDATE, ROWS_PER_UPDATE_ON_CHANGES = 20, 4
ANCHOR_SHARE = 0.1


class ReaderEncoder(Encoder):
    """Turns a transition into what a network takes its label to be.

    There is a network for each fold. It reads the states around the step, and is fitted to the
    labels by cross-entropy, which loses no action. They hold the state too, so the label model gets
    a constant in the state's place, and learns one confusion matrix for all states.
    """

    state_size, are_effects = 1, False

    def __init__(self, recorded: Demonstrations, labels: np.ndarray, seed: int) -> None:
        self._space, around = recorded.observation_space, _around_steps(recorded)
        folds, _ = split_into_folds(recorded.episodes, FOLDS)
        members = [Member(seed, labels, np.flatnonzero(folds != fold)) for fold in range(FOLDS)]
        has_changes = isinstance(around, ImageChanges)
        rows_per_update = ROWS_PER_UPDATE_ON_CHANGES if has_changes else ROWS_PER_UPDATE
        updates = min(UPDATES, len(labels) // rows_per_update + 1)
        training = TrainingSettings(
            channels=(16, 32), hidden=(128,), updates=updates, batch_size=64, early_stopping_below=0
        )
        self._readers = train_stack(
            Transitions.of_states(around, recorded.n_actions, self._space.is_ram),
            members,
            MethodSettings(training=training),
            device="cpu",
            title="Learning what actions do",
        ).policies

    def encode(self, recorded: Demonstrations) -> np.ndarray:
        """Each row's are from the network that has not seen its fold."""
        (folds, _), around = split_into_folds(recorded.episodes, FOLDS), _around_steps(recorded)
        chances = np.empty((len(recorded), recorded.n_actions), np.float32)
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            chances[rows] = map_states(self._readers.member(fold).probabilities, around, rows)
        return _features(chances)

    def transitions(self, states: np.ndarray, following: np.ndarray) -> np.ndarray:
        around = self._space.around_step(states, following)
        return _features(self._readers.member(0).probabilities(around))

    def false_actions(self, recorded: Examples) -> list[int]:
        return find_false_actions(recorded)

    def without(self, examples: Examples, labels: list[int]) -> Examples:
        return without_answers(examples, labels)


def _around_steps(recorded: Demonstrations) -> StateArray:
    steps = Transitions.of(recorded)
    if steps.next_observations is None:
        return steps.observations
    return recorded.observation_space.around_step(steps.observations, steps.next_observations)


def _features(chances: np.ndarray) -> np.ndarray:
    """Sharpened as GCE would, or the label model could imitate the noise that is in them."""
    return _as_features(chances ** (1 / (1 - GCE_EXPONENT)))


def label_chances(values: np.ndarray) -> np.ndarray:
    """(N, K) the readers' own P(label | transition), from the features that were made of it."""
    weights = values[:, ReaderEncoder.state_size :] ** (1 - GCE_EXPONENT)
    return weights / weights.sum(axis=1, keepdims=True)


def _as_features(weights: np.ndarray) -> np.ndarray:
    answers = ANSWER_SCALE * weights / (weights.sum(axis=1, keepdims=True) + 1e-30)
    return np.pad(answers, [(0, 0), (ReaderEncoder.state_size, 0)])


def find_false_actions(recorded: Examples) -> list[int]:
    """Labels that the readers pick, yet that stand on under half of the rows they are surest of.

    No action that is mostly labelled right can do so. A mistake that follows the state does: it
    wins wherever the readers hesitate between true actions, and would pass for one more of them.
    """
    return _outvoted(recorded) if bear_out_a_label(recorded) else []


def bear_out_a_label(recorded: Examples) -> bool:
    """If the readers bear out none, nothing tells the actions from the mistakes."""
    return len(_outvoted(recorded)) < len(_hits_where_surest(recorded, 1 / 2))


def bear_out_most_rows(recorded: Examples) -> bool:
    """If not, the readers have failed or most labels are wrong."""
    labels = recorded.actions[recorded.actions != NO_LABEL]
    return bool(np.isin(labels, _outvoted(recorded)).mean() <= 1 / 2)


def most_noise(recorded: Examples) -> float:
    """The share of labels that the readers deny where they are surest of each answer.

    Those are the anchor points of the noisy-label literature. Noise strikes there as it does
    elsewhere, and the readers' own errors hardly do.
    """
    return 1 - _agreement(recorded, ANCHOR_SHARE)


def fewest_own_errors(recorded: Examples) -> float:
    """The share of right labels that the readers deny, even if the noise is at its most."""
    return 1 - _agreement(recorded, 1) / (_agreement(recorded, ANCHOR_SHARE) + 1e-9)


def _agreement(recorded: Examples, share: float) -> float:
    return float(np.concatenate([*_hits_where_surest(recorded, share).values()]).mean())


def _outvoted(recorded: Examples) -> list[int]:
    return [
        label
        for label, hits in _hits_where_surest(recorded, 1 / 2).items()
        if stats.binom.cdf(hits.sum(), len(hits), 1 / 2) < FALSE_ALARM_RATE
    ]


def _hits_where_surest(recorded: Examples, share: float) -> dict[int, np.ndarray]:
    """For each label that the readers pick, whether it stands on that share of those rows."""
    labelled = recorded[np.flatnonzero(recorded.actions != NO_LABEL)]
    answers = labelled.features[:, ReaderEncoder.state_size :]
    choices, hits = answers.argmax(axis=1), {}
    for label in np.unique(choices).tolist():
        rows = np.flatnonzero(choices == label)
        surest = rows[np.argsort(answers[rows, label])[int(len(rows) * (1 - share)) :]]
        hits[label] = labelled.actions[surest] == label
    return hits


def without_answers(examples: Examples, labels: list[int]) -> Examples:
    """As if the readers had never answered with these labels."""
    answers = examples.features[:, ReaderEncoder.state_size :].copy()
    answers[:, labels] = 0
    return replace(examples, features=_as_features(answers))
