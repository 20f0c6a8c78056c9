"""Input that is stuck or lost for many rows on end."""

from dataclasses import replace

import numpy as np

from usn.config.noise import LostInputSettings, StuckSettings
from usn.data.value import Demonstrations
from usn.noise.checks import check_action, check_sequential
from usn.noise.choosing import choose_spans
from usn.runtime.seeds import random_stream


class Stuck(StuckSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        check_sequential(demonstrations, self.kind)
        stream, count = random_stream(seed, "noise", self.kind), len(demonstrations)
        in_span = choose_spans(count, rate, self.shortest, self.longest, stream)
        in_span[demonstrations.first_rows] = False  # No label is carried into the next episode.
        held_row = np.maximum.accumulate(np.where(in_span, 0, np.arange(count)))
        return replace(demonstrations, actions=demonstrations.actions[held_row])


class LostInput(LostInputSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        check_sequential(demonstrations, self.kind)
        check_action(demonstrations, self.action, self.kind)
        stream = random_stream(seed, "noise", self.kind)
        in_span = choose_spans(len(demonstrations), rate, self.shortest, self.longest, stream)
        labels = np.where(in_span, self.action, demonstrations.actions.astype(np.int64))
        return replace(demonstrations, actions=labels)
