"""From a kind's settings to the noise that they describe."""

from usn.config.noise import (
    KindSettings,
    MixtureSettings,
    NoiseSettings,
    SeveralSettings,
    check_kind_takes,
)
from usn.config.registry import build
from usn.noise.confusion import Confusion
from usn.noise.continuous import brief, episode_long, lost_rows
from usn.noise.continuous.idle import Idle
from usn.noise.continuous.one_of import OneOf
from usn.noise.gaps import DroppedRows, Reset
from usn.noise.kinds import NOISES, Noise, Symmetric
from usn.noise.lags import GrowingLag, Lag
from usn.noise.leak import Leak
from usn.noise.mixture import Mixture
from usn.noise.spans import LostInput, Stuck
from usn.noise.swapped import Swapped
from usn.noise.uneven_rates import Demonstrators, Region

ROW_BY_ROW = NOISES | {"scattered": Symmetric}
FAULTS: dict[str, type] = {
    "stuck": Stuck,
    "lost_input": LostInput,
    "lag": Lag,
    "growing_lag": GrowingLag,
    "swapped": Swapped,
    "leak": Leak,
    "dropped_rows": DroppedRows,
    "reset": Reset,
    "confusion": Confusion,
    "region": Region,
    "demonstrators": Demonstrators,
}


CONTINUOUS_FAULTS: dict[str, type] = {
    "offset": episode_long.Offset,
    "gain": episode_long.Gain,
    "sign": episode_long.Sign,
    "swapped": episode_long.Swapped,
    "lag": episode_long.Lag,
    "growing_lag": episode_long.GrowingLag,
    "copy": episode_long.Copy,
    "stuck": brief.Stuck,
    "unreached": brief.Unreached,
    "scattered": brief.Scattered,
    "dropped_rows": lost_rows.DroppedRows,
    "timing": lost_rows.Timing,
    "idle": Idle,
    "reset": Reset,
}


def build_noise(settings: KindSettings, continuous: bool = False) -> Noise:
    """For discrete actions, or for `continuous` ones."""
    check_kind_takes(settings, continuous)
    if isinstance(settings, SeveralSettings):
        several = Mixture if isinstance(settings, MixtureSettings) else OneOf
        noises = tuple(build_noise(fault, continuous) for fault in settings.faults)
        return several.model_validate(dict(settings) | {"noises": noises})
    if continuous:
        return build(settings, CONTINUOUS_FAULTS)
    if (kind := dict(settings)["kind"]) in ROW_BY_ROW:
        variant = settings.model_dump(include=set(NoiseSettings.model_fields))
        return ROW_BY_ROW[kind](NoiseSettings(**variant))
    return build(settings, FAULTS)
