"""A study's noise, built in or the user's own, applied to a recording."""

from collections.abc import Iterable, Mapping

import numpy as np

from usn.config.noise import BUILT_IN, KindSettings, NoiseSettings
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.noise.faulty import apply_noise
from usn.noise.kinds import NOISES, LiveNoise, Noise
from usn.noise.registry import build_noise


def build_noises(
    names: Iterable[str],
    settings: NoiseSettings,
    own: Mapping[str, KindSettings] | None = None,
    continuous: bool = False,
) -> dict[str, Noise]:
    """`own` holds the entries of `noise_kinds`. Any other name is a built-in kind's."""

    def build(name: str) -> Noise:
        if own and name in own:
            return build_noise(own[name], continuous)
        if name in NOISES and not continuous:
            return NOISES[name](settings)
        return build_noise(BUILT_IN[name](), continuous)

    return {name: build(name) for name in names}


def corrupt_recording(
    demonstrations: Demonstrations, noise: Noise, rate: float, seed: int
) -> np.ndarray:
    """Labels in the smallest type that holds them, from a noise that keeps every row."""
    return compact_labels(apply_noise(demonstrations, noise, rate, seed).demonstrations)


def compact_labels(demonstrations: Demonstrations) -> np.ndarray:
    if demonstrations.is_continuous:
        return demonstrations.actions.astype(np.float32)
    return demonstrations.actions.astype(np.min_scalar_type(demonstrations.n_actions))


def live_noise(demonstrations: Demonstrations, noise: Noise, rate: float, seed: int) -> LiveNoise:
    if not hasattr(noise, "live"):
        raise UsnError(
            f"{type(noise).__name__} has no `live` method, so it cannot hit an agent's actions. "
            "Set the method's learner.agent_noise to none, or use a noise that has one."
        )
    return noise.live(demonstrations, rate, seed)
