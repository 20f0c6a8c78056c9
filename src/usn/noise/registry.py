"""From a kind's settings to the noise that they describe."""

from usn.config.noise import KindSettings, MixtureSettings, NoiseSettings
from usn.config.registry import build
from usn.noise.confusion import Confusion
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


def build_noise(settings: KindSettings) -> Noise:
    if isinstance(settings, MixtureSettings):
        return Mixture(**dict(settings), noises=tuple(map(build_noise, settings.faults)))
    if (kind := dict(settings)["kind"]) in ROW_BY_ROW:
        return ROW_BY_ROW[kind](NoiseSettings(**settings.model_dump(exclude={"kind"})))
    return build(settings, FAULTS)
