"""A study's noise settings, applied to a recording."""

import numpy as np

from usn.config.noise import NoiseKind, NoiseSettings
from usn.demonstrations.value import Demonstrations
from usn.noise.corruption import corrupt_actions


def corrupt_recording(
    demonstrations: Demonstrations,
    kind: NoiseKind,
    rate: float,
    seed: int,
    settings: NoiseSettings,
    start: int = 0,
) -> np.ndarray:
    """(N,) labels in the smallest type that holds them, corrupted from row `start` on."""
    labels = demonstrations.actions.astype(np.min_scalar_type(demonstrations.n_actions))
    labels[start:] = corrupt_actions(
        demonstrations.observations[start:],
        demonstrations.actions[start:],
        n_actions=demonstrations.n_actions,
        kind=kind,
        rate=rate,
        seed=seed,
        episodes=demonstrations.episodes[start:],
        **settings.model_dump(),
    )
    return labels
