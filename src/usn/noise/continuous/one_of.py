"""Several faults in one recording, and never two in an episode."""

import numpy as np

from usn.config.noise import OneOfSettings
from usn.noise.continuous.base import EpisodeFault
from usn.noise.continuous.channels import Channels
from usn.noise.faulty import FaultyRecording
from usn.runtime.seeds import MAX_SEED, random_stream


class OneOf(OneOfSettings, EpisodeFault):
    noises: tuple[EpisodeFault, ...]

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        stream, count = random_stream(seed, "noise", self.kind, "dealing"), len(self.noises)
        # In a random order, so that any fault may get one of the episodes that are left over.
        dealt = stream.permutation(count)[stream.permutation(len(episodes)) % count]
        for number, noise in enumerate(self.noises):
            own_seed = int(stream.integers(MAX_SEED))
            recording = noise.add_in(recording, episodes[dealt == number], channels, own_seed)
        return recording
