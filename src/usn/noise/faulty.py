"""A recording with faults, and the truth beside it."""

from dataclasses import dataclass, replace

import numpy as np

from usn.config.noise import changes_recording
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.noise.kinds import Noise


@dataclass(frozen=True, eq=False)
class FaultyRecording:
    """M rows as a faulty logger wrote them.

    Attributes:
        demonstrations: all that a user would have.
        true_actions: (M,) the action that was taken at each of its rows.
        rows: (M,) each row's position in the clean recording.
    """

    demonstrations: Demonstrations
    true_actions: np.ndarray
    rows: np.ndarray

    @property
    def is_wrong(self) -> np.ndarray:
        """(M,) where the label is not the true action."""
        return self.demonstrations.actions != self.true_actions


def apply_noise(clean: Demonstrations, noise: Noise, rate: float, seed: int) -> FaultyRecording:
    # Numbered, to learn which rows the noise keeps.
    rows = np.arange(len(clean))
    noisy = call_noise(replace(clean, source_rows=rows), noise, rate, seed)
    source_rows = clean.source_rows
    if len(noisy) != len(clean):
        assert noisy.source_rows is not None
        # Gaps in the numbering would give the dropped rows away.
        rows, source_rows = noisy.source_rows, None
    return FaultyRecording(replace(noisy, source_rows=source_rows), clean.actions[rows], rows)


def call_noise(given: Demonstrations, noise: Noise, rate: float, seed: int) -> Demonstrations:
    """What the noise returns, once checked. Rate 0 is clean under every kind."""
    # A copy, so that a noise which writes into its labels cannot change the truth.
    given = replace(given, actions=given.actions.copy())
    if not rate:
        return given
    noisy, name = noise(given, rate, seed), type(noise).__name__
    if not isinstance(noisy, Demonstrations):
        raise UsnError(
            f"{name} must return Demonstrations; got {type(noisy).__name__}. "
            "Use dataclasses.replace(demonstrations, actions=labels)."
        )
    if changes_recording(noise):
        return noisy
    is_same = noisy.observations is given.observations
    if not (is_same or np.array_equal(noisy.observations, given.observations)):
        raise UsnError(f"{name} changed the observations, and may change only the labels.")
    return replace(given, actions=noisy.actions)
