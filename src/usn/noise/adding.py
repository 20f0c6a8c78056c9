"""Any noise kind by name, for benchmarks and notebooks."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from usn.config.base import parse_settings
from usn.errors import UsnError
from usn.noise.applying import add_noise
from usn.noise.faulty import FaultyRecording
from usn.noise.registry import ChosenKind, build_noise

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def add_fault(
    recording: "Demonstrations | FaultyRecording",
    kind: str | type,
    rate: float,
    seed: int = 0,
    **settings: Any,
) -> FaultyRecording:
    """The recording with one more fault, and the true actions beside it. Rate 0 changes nothing.

    Args:
        recording: demonstrations whose actions are the truth, or an earlier result to add to.
        kind: a built-in name such as `stuck`, or your own class or its import path.
        rate: the share of the rows, episodes or boundaries that the kind touches. With continuous
            actions it is the share of the episodes.
        settings: the kind's own, as under `noise_kinds` in the settings.
    """
    from usn.data.value import Demonstrations

    if not isinstance(recording, Demonstrations | FaultyRecording):
        raise UsnError(f"add_fault takes Demonstrations; got {type(recording).__name__}.")
    if not (isinstance(rate, Real) and 0 <= float(rate) <= 1):
        raise UsnError(f"the noise rate must be in [0, 1]; got {rate!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise UsnError(f"the seed must be a whole number from 0; got {seed!r}.")
    chosen = parse_settings(ChosenKind, {"noise": {"kind": kind, **settings}}).noise
    if isinstance(recording, Demonstrations):
        recording = FaultyRecording.of_clean(recording)
    noise = build_noise(chosen, recording.demonstrations.is_continuous)
    return add_noise(recording, noise, rate, seed)
