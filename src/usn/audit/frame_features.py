"""Stacks of frames as short vectors, so that the label model need not know of pixels."""

from dataclasses import replace

import numpy as np
from scipy import stats

from usn.audit.examples import Examples
from usn.audit.fitting import GCE_EXPONENT
from usn.config.methods import MethodSettings, TrainingSettings
from usn.demonstrations.frames import map_states
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack

ANSWER_SCALE = 4  # About the range of a standardised feature.
IMPOSTOR_SIGNIFICANCE = 0.01


class FrameEncoder:
    """Turns a transition into what a convolutional network takes its label to be.

    There is a network for each fold. It reads the stack after the step, and is fitted to the labels
    by cross-entropy, which loses no action. The stack holds the state too, so the label model gets
    a constant in the state's place, and learns one confusion matrix for all states.
    """

    state_size = 1

    def __init__(
        self,
        transitions: Transitions,
        labels: np.ndarray,
        folds: np.ndarray,
        updates: int,
        seed: int,
    ) -> None:
        self._after = transitions.next_observations or transitions.observations
        self._folds = folds
        members = [
            Member(seed, labels, np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1)
        ]
        training = TrainingSettings(
            channels=(16, 32), hidden=(128,), updates=updates, batch_size=64, early_stopping_below=0
        )
        self._readers = train_stack(
            Transitions(self._after, transitions.n_actions),
            members,
            MethodSettings(training=training),
            device="cpu",
            title="Learning what actions do on screen",
        ).policies

    def recorded(self) -> np.ndarray:
        """The features of every recorded row, each from the network that has not seen its fold."""
        chances = np.empty((len(self._folds), self._readers.description.n_actions), np.float32)
        for fold in range(len(self._readers)):
            rows = np.flatnonzero(self._folds == fold)
            chances[rows] = map_states(self._readers.member(fold).probabilities, self._after, rows)
        return _features(chances)

    def transitions(self, stacks: np.ndarray, following: np.ndarray) -> np.ndarray:
        """The features of steps that were not recorded. `following` holds all that they need."""
        return _features(self._readers.member(0).probabilities(following))


def _features(chances: np.ndarray) -> np.ndarray:
    """Sharpened as GCE would, or the label model could imitate the noise that is in them."""
    return _as_features(chances ** (1 / (1 - GCE_EXPONENT)))


def _as_features(weights: np.ndarray) -> np.ndarray:
    answers = ANSWER_SCALE * weights / (weights.sum(axis=1, keepdims=True) + 1e-30)
    return np.pad(answers, [(0, 0), (FrameEncoder.state_size, 0)])


def find_impostors(recorded: Examples) -> list[int]:
    """Labels that the readers pick, yet that stand on under half of the rows they are surest of.

    No action that is mostly labelled right can do so. A mistake that follows the state does: it
    wins wherever the readers hesitate between true actions, and would pass for one more of them.
    """
    answers = recorded.features[:, FrameEncoder.state_size :]
    choices, impostors = answers.argmax(axis=1), []
    picked = np.unique(choices).tolist()
    for label in picked:
        rows = np.flatnonzero(choices == label)
        surest = rows[np.argsort(answers[rows, label])[len(rows) // 2 :]]
        hits = (recorded.actions[surest] == label).sum()
        if stats.binom.cdf(hits, len(surest), 0.5) < IMPOSTOR_SIGNIFICANCE:
            impostors.append(label)
    return impostors if impostors != picked else []


def without_answers(examples: Examples, labels: list[int]) -> Examples:
    """As if the readers had never answered with these labels."""
    answers = examples.features[:, FrameEncoder.state_size :].copy()
    answers[:, labels] = 0
    return replace(examples, features=_as_features(answers))
