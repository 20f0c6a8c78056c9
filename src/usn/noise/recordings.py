"""A study's noise, built in or the user's own, applied to a recording."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from usn.config.noise import NoiseSettings
from usn.config.registry import PluginSettings
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.noise.kinds import NOISES, LiveNoise, Noise


def build_noises(
    names: Iterable[str], settings: NoiseSettings, own: Mapping[str, PluginSettings] | None = None
) -> dict[str, Noise]:
    own = own or {}
    return {name: own[name].build() if name in own else NOISES[name](settings) for name in names}


def corrupt_recording(
    demonstrations: Demonstrations, noise: Noise, rate: float, seed: int
) -> np.ndarray:
    """(N,) labels in the smallest type that holds them. Rate 0 is clean under every kind."""
    labels, name = demonstrations.actions, type(noise).__name__
    if rate:
        # A copy, so that a noise which writes into its labels cannot change the truth.
        noisy = noise(replace(demonstrations, actions=labels.copy()), rate, seed)
        if not isinstance(noisy, Demonstrations):
            raise UsnError(
                f"{name} must return Demonstrations; got {type(noisy).__name__}. "
                "Use dataclasses.replace(demonstrations, actions=labels)."
            )
        is_same = noisy.observations is demonstrations.observations
        if not (is_same or np.array_equal(noisy.observations, demonstrations.observations)):
            raise UsnError(
                f"{name} changed the observations, and a study's noise is in its labels."
            )
        labels = noisy.actions
    return labels.astype(np.min_scalar_type(demonstrations.n_actions))


def live_noise(demonstrations: Demonstrations, noise: Noise, rate: float, seed: int) -> LiveNoise:
    if not hasattr(noise, "live"):
        raise UsnError(
            f"{type(noise).__name__} has no `live` method, so it cannot hit an agent's actions. "
            "Add one, or set the method's learner.agent_noise to none."
        )
    return noise.live(demonstrations, rate, seed)
