"""A study's noise, built in or the user's own, applied to a recording."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from usn.errors import UsnError
from usn.noise.applying import apply_noise
from usn.noise.base import LiveNoise, Noise
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import KindSettings, build_noise, built_in_kind

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def build_noises(
    names: Iterable[str],
    settings: NoiseSettings,
    own: Mapping[str, KindSettings] | None = None,
    continuous: bool = False,
) -> dict[str, Noise]:
    """`own` holds the entries of `noise_kinds`. Any other name is a built-in kind's."""
    kinds = {name: (own or {}).get(name) or built_in_kind(name, settings) for name in names}
    return {name: build_noise(kind, continuous) for name, kind in kinds.items()}


def corrupt_recording(
    demonstrations: "Demonstrations", noise: Noise, rate: float, seed: int
) -> np.ndarray:
    """Labels in the smallest type that holds them, from a noise that keeps every row."""
    return compact_labels(apply_noise(demonstrations, noise, rate, seed).demonstrations)


def compact_labels(demonstrations: "Demonstrations") -> np.ndarray:
    if demonstrations.is_continuous:
        return demonstrations.actions.astype(np.float32)
    extreme = -demonstrations.n_actions if demonstrations.has_blanks else demonstrations.n_actions
    return demonstrations.actions.astype(np.min_scalar_type(extreme))


def live_noise(demonstrations: "Demonstrations", noise: Noise, rate: float, seed: int) -> LiveNoise:
    if not hasattr(noise, "live"):
        raise UsnError(
            f"{type(noise).__name__} has no `live` method, so it cannot hit an agent's actions. "
            "Set the method's learner.agent_noise to none, or use a noise that has one."
        )
    return noise.live(demonstrations, rate, seed)
