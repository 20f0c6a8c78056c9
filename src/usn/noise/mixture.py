"""Several faults in one recording."""

from collections.abc import Callable

from usn.config.noise import MixtureSettings
from usn.data.value import Demonstrations
from usn.noise.faulty import FaultyRecording, TrackedNoise, add_noise
from usn.runtime.seeds import MAX_SEED, random_stream


class Mixture(MixtureSettings, TrackedNoise):
    noises: tuple[Callable[..., Demonstrations], ...]

    def add_to(self, recording: FaultyRecording, rate: float, seed: int) -> FaultyRecording:
        weights = self.weights or [1] * len(self.noises)
        # A seed each, or two faults of one kind would fall on the same rows.
        seeds = random_stream(seed, "noise", self.kind).integers(MAX_SEED, size=len(weights))
        for noise, weight, own_seed in zip(self.noises, weights, seeds.tolist(), strict=True):
            recording = add_noise(recording, noise, rate * weight, own_seed)
        return recording
