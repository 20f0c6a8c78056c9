"""Several faults in one recording."""

from collections.abc import Callable

from usn.config.noise import MixtureSettings
from usn.demonstrations.value import Demonstrations
from usn.noise.faulty import call_noise
from usn.runtime.seeds import MAX_SEED, random_stream


class Mixture(MixtureSettings):
    noises: tuple[Callable[..., Demonstrations], ...]

    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        weights = self.weights or [1] * len(self.noises)
        # A seed each, or two faults of one kind would fall on the same rows.
        seeds = random_stream(seed, "noise", self.kind).integers(MAX_SEED, size=len(weights))
        for noise, weight, own_seed in zip(self.noises, weights, seeds.tolist(), strict=True):
            demonstrations = call_noise(demonstrations, noise, rate * weight, own_seed)
        return demonstrations
