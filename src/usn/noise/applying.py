"""Running a noise, built in or the user's own, while keeping account of the truth."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from usn.errors import UsnError
from usn.noise.base import Kind, Noise
from usn.noise.checks import check_sequential
from usn.noise.faulty import FaultyRecording

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def apply_noise(clean: "Demonstrations", noise: Noise, rate: float, seed: int) -> FaultyRecording:
    return add_noise(FaultyRecording.of_clean(clean), noise, rate, seed)


def add_noise(recording: FaultyRecording, noise: Noise, rate: float, seed: int) -> FaultyRecording:
    """Rate 0 is clean under every kind."""
    name = type(noise).__name__
    if not rate:
        return recording.through(name, lambda given: given)
    recording.demonstrations.require_labels("adding noise")
    if not isinstance(noise, Kind):
        return recording.through(
            name, lambda given: _checked(noise(given, rate, seed), given, name)
        )
    if noise.needs_order:
        check_sequential(recording.demonstrations, noise.kind)
    return noise.add_to(recording, rate, seed)


def _checked(noisy: object, given: "Demonstrations", name: str) -> "Demonstrations":
    from usn.data.value import Demonstrations

    if not isinstance(noisy, Demonstrations):
        raise UsnError(
            f"{name} must return Demonstrations; got {type(noisy).__name__}. "
            "Use dataclasses.replace(demonstrations, actions=labels)."
        )
    is_same = noisy.observations is given.observations
    if not (is_same or np.array_equal(noisy.observations, given.observations)):
        raise UsnError(f"{name} changed the observations, and may change only the labels.")
    if noisy.is_continuous != given.is_continuous:
        raise UsnError(f"{name} must keep the actions' shape, {given.actions.shape}, and type.")
    return replace(given, actions=noisy.actions)
