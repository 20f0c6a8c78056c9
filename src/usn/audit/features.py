"""Transitions as the label model's features. Those of vectors read no label."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from usn.audit.examples import Examples
from usn.learners.data import Transitions
from usn.policies.scaling import Scaling


class Features:
    """What the label model reads of each transition. The observation space chooses the kind.

    Attributes:
        state_size: how many of the leading features describe the state.
        are_effects: the features are the states and their changes. They can then be compared
            between actions and between rows, and a policy can be learned from them.
    """

    state_size: int
    are_effects: ClassVar[bool]

    @abstractmethod
    def recorded(self) -> np.ndarray:
        """(N, F), for every recorded row."""

    @abstractmethod
    def transitions(self, states: np.ndarray, following: np.ndarray) -> np.ndarray:
        """The features of steps that were not recorded."""

    def false_actions(self, recorded: Examples) -> list[int]:
        """Labels that are only ever mistakes, but that the features make look like actions."""
        return []

    def without(self, examples: Examples, labels: list[int]) -> Examples:
        """The examples with no sign of those labels."""
        return examples


class VectorFeatures(Features):
    """Turns a transition into [standardised s, asinh((s' - s) / its usual size)].

    The asinh keeps a crash from dwarfing the small change that an action makes.
    """

    are_effects = True

    def __init__(self, transitions: Transitions, has_effects: bool) -> None:
        self._states = np.asarray(transitions.observations)
        self._scaling, self._following = Scaling.of(self._states), None
        self.state_size = self._states.shape[1]
        if has_effects:
            self._following = np.asarray(transitions.next_observations)
            sizes = np.abs(self._changes(self._states, self._following)[transitions.has_next])
            usual, largest = np.quantile(sizes, 0.75, axis=0), sizes.max(axis=0)
            # A flag that seldom changes has no usual change.
            usual = np.where(usual > 1e-4 * largest, usual, largest)
            self._usual_change = np.where(usual > 0, usual, 1)

    def recorded(self) -> np.ndarray:
        if self._following is None:
            return self.states(self._states)
        return self.transitions(self._states, self._following)

    def states(self, observations: np.ndarray) -> np.ndarray:
        return self._scaling.apply(observations)

    def transitions(self, states: np.ndarray, following: np.ndarray) -> np.ndarray:
        changes = np.arcsinh(self._changes(states, following) / self._usual_change)
        return np.hstack([self.states(states), changes], dtype=np.float32)

    def _changes(self, observations: np.ndarray, following: np.ndarray) -> np.ndarray:
        before, after = map(self._scaling.clip, (observations, following))
        # Unsigned observations would wrap round.
        return np.subtract(after, before, dtype=np.result_type(observations, np.float32))


def at_most(rows: np.ndarray, count: int, stream: np.random.Generator) -> np.ndarray:
    """The rows, or a random `count` of them, so that a statistic's cost has a ceiling."""
    return rows if len(rows) <= count else np.sort(stream.choice(rows, count, replace=False))
