"""Stacks of frames as short vectors, so that the rest of the audit need not know of pixels."""

import numpy as np

from usn.audit.fitting import GCE_EXPONENT
from usn.config.methods import MethodSettings, TrainingSettings
from usn.demonstrations.frames import map_states
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack

ANSWER_SCALE = 4  # About the range of a standardised feature.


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
        return self._features(chances)

    def states(self, stacks: np.ndarray) -> np.ndarray:
        return np.zeros((len(stacks), self.state_size), np.float32)

    def transitions(self, stacks: np.ndarray, following: np.ndarray) -> np.ndarray:
        """The features of steps that were not recorded."""
        return self._features(self._readers.member(0).probabilities(following))

    def _features(self, chances: np.ndarray) -> np.ndarray:
        """Sharpened as GCE would, or the label model could imitate the noise that is in them."""
        sharpened = chances ** (1 / (1 - GCE_EXPONENT))
        answers = ANSWER_SCALE * sharpened / sharpened.sum(axis=1, keepdims=True)
        return np.hstack([self.states(chances), answers])
