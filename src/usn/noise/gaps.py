"""Faults that put a row before a state that it did not lead to. Every label stays right."""

from dataclasses import replace

import numpy as np

from usn.config.noise import DroppedRowsSettings, ResetSettings
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.noise.checks import check_sequential
from usn.noise.choosing import choose_share
from usn.noise.clock import row_period
from usn.runtime.seeds import random_stream


class DroppedRows(DroppedRowsSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        stream = random_stream(seed, "noise", self.kind)
        is_dropped = choose_share(len(demonstrations), rate, stream)
        if is_dropped.all():
            raise UsnError(f"dropped_rows at rate {rate} leaves no rows. Lower the rate.")
        return demonstrations.take(~is_dropped)


class Reset(ResetSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        check_sequential(demonstrations, self.kind)
        stream = random_stream(seed, "noise", self.kind)
        is_unmarked = choose_share(demonstrations.n_episodes - 1, rate, stream)
        # By old episode: whether it starts a new one, whether it ends one, and which it is in.
        starts, ends = np.append(True, ~is_unmarked), np.append(~is_unmarked, True)
        merged = np.cumsum(starts) - 1
        keeps_flags, ids = ends[demonstrations.episodes], demonstrations.source_episodes
        return replace(
            demonstrations,
            episodes=merged[demonstrations.episodes],
            terminated=demonstrations.terminated & keeps_flags,
            truncated=demonstrations.truncated & keeps_flags,
            final_observations={
                int(merged[episode]): observation
                for episode, observation in demonstrations.final_observations.items()
                if ends[episode]
            },
            source_episodes=None if ids is None else ids[starts],
            timestamps=_running_on(demonstrations, starts),
        )


def _running_on(demonstrations: Demonstrations, starts: np.ndarray) -> np.ndarray | None:
    """A clock that started again at an unmarked reset would give it away."""
    if demonstrations.timestamps is None:
        return None
    times, period = demonstrations.timestamps.astype(np.float64), row_period(demonstrations)
    firsts, lasts, shifts = (
        demonstrations.first_rows,
        demonstrations.last_rows,
        np.zeros(len(starts)),
    )
    for episode in np.flatnonzero(~starts):
        ended = times[lasts[episode - 1]] + shifts[episode - 1]
        shifts[episode] = ended + period - times[firsts[episode]]
    return times + shifts[demonstrations.episodes]
