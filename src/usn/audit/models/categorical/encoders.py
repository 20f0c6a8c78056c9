"""Transitions as the label model's features. Those of vectors read no label."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from usn.audit.models.categorical.examples import Examples
from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations
from usn.learners.data import Transitions
from usn.policies.scaling import Scaling

ALL = slice(None)


class Encoder:
    """What the label model reads of each transition. The observation space chooses the kind.

    Attributes:
        state_size: how many of the leading features describe the state.
        are_effects: the features are the states and their changes. They can then be compared
            between actions and between rows, and a policy can be learned from them.
    """

    state_size: int
    are_effects: ClassVar[bool]

    @abstractmethod
    def encode(self, recorded: Demonstrations) -> np.ndarray:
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


class VectorEncoder(Encoder):
    """Turns a transition into [standardised s, asinh((s' - s) / its usual size)].

    The asinh keeps a crash from dwarfing the small change that an action makes.

    Args:
        columns: the ones to read.
    """

    are_effects = True

    def __init__(
        self, transitions: Transitions, has_effects: bool, columns: np.ndarray | slice = ALL
    ) -> None:
        self.columns = columns
        states = np.asarray(transitions.observations)
        self._scaling, self._has_effects = Scaling.of(states[:, columns]), has_effects
        self.state_size = len(self._scaling.mean)
        if has_effects:
            changes = self._changes(states, np.asarray(transitions.next_observations))
            self._usual_change = usual_size(changes[transitions.has_next])

    def encode(self, recorded: Demonstrations) -> np.ndarray:
        states = np.asarray(recorded.states)
        if not self._has_effects:
            return self.states(states)
        return self.transitions(states, np.asarray(recorded.next_states()[0]))

    def states(self, observations: np.ndarray) -> np.ndarray:
        return self._scaling.apply(observations[:, self.columns])

    def transitions(self, states: np.ndarray, following: np.ndarray) -> np.ndarray:
        changes = np.arcsinh(self._changes(states, following) / self._usual_change)
        return np.hstack([self.states(states), changes], dtype=np.float32)

    def _changes(self, observations: np.ndarray, following: np.ndarray) -> np.ndarray:
        before, after = (self._scaling.clip(o[:, self.columns]) for o in (observations, following))
        # Unsigned observations would wrap round.
        return np.subtract(after, before, dtype=np.result_type(observations, np.float32))


def usual_size(values: np.ndarray) -> np.ndarray:
    """Of each column's values, and never 0."""
    sizes = np.abs(values)
    usual, largest = np.quantile(sizes, 0.75, axis=0), sizes.max(axis=0)
    # A flag that seldom changes has no usual change.
    usual = np.where(usual > 1e-4 * largest, usual, largest)
    return np.where(usual > 0, usual, 1)


def over_window(
    features: np.ndarray, has_next: np.ndarray, timeline: Timeline
) -> tuple[np.ndarray, np.ndarray]:
    """Features that show an action even if the states hold positions alone, and where they do.

    The state gains the change that led to it, which is its velocity. The change gains its
    differences from the changes before and after, which are accelerations. Which of the two
    shows the action depends on how the task integrates.
    """
    states, squashed = np.hsplit(features, 2)
    changes = np.sinh(squashed)
    is_whole = has_next & timeline.later(has_next, -1, False) & timeline.later(has_next, 1, False)
    before = np.where(is_whole[:, None], np.roll(changes, 1, axis=0), changes)
    after = np.where(is_whole[:, None], np.roll(changes, -1, axis=0), changes)
    parts = [states, np.arcsinh(before), squashed]
    for difference in (changes - before, after - changes):
        parts.append(np.arcsinh(difference / usual_size(difference)))
    return np.hstack(parts, dtype=np.float32), is_whole
