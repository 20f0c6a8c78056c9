"""States and their changes on a common scale. Nothing here reads a label."""

from dataclasses import dataclass

import numpy as np

from usn.learners.data import Transitions


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns a transition into [standardised s, asinh((s' - s) / its usual size)].

    The asinh keeps a crash from dwarfing the small change that an action makes.
    """

    mean: np.ndarray
    spread: np.ndarray
    usual_change: np.ndarray

    @classmethod
    def fitted_to(cls, transitions: Transitions) -> "Encoder":
        mean, spread = transitions.standardisation()
        states, following = transitions.observations, transitions.next_observations
        if not (isinstance(states, np.ndarray) and isinstance(following, np.ndarray)):
            return cls(mean, spread, spread)
        changes = _changes(states, following)
        sizes = np.abs(changes[transitions.has_next])
        usual, largest = np.quantile(sizes, 0.75, axis=0), sizes.max(axis=0)
        # A flag that seldom changes has no usual change.
        usual = np.where(usual > 1e-4 * largest, usual, largest)
        return cls(mean, spread, np.where(usual > 0, usual, 1))

    @property
    def state_size(self) -> int:
        return len(self.mean)

    def states(self, observations: np.ndarray) -> np.ndarray:
        return ((observations - self.mean) / self.spread).astype(np.float32)

    def transitions(self, observations: np.ndarray, following: np.ndarray) -> np.ndarray:
        changes = np.arcsinh(_changes(observations, following) / self.usual_change)
        return np.hstack([self.states(observations), changes], dtype=np.float32)


def _changes(observations: np.ndarray, following: np.ndarray) -> np.ndarray:
    # Unsigned observations would wrap round.
    return np.subtract(following, observations, dtype=np.result_type(observations, np.float32))


def at_most(rows: np.ndarray, count: int, stream: np.random.Generator) -> np.ndarray:
    """The rows, or a random `count` of them, so that a statistic's cost has a ceiling."""
    return rows if len(rows) <= count else np.sort(stream.choice(rows, count, replace=False))
