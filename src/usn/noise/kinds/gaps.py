"""Faults that put a row before a state that it did not lead to. Every label stays right."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from usn.errors import UsnError
from usn.noise.base import Kind, SpanKind
from usn.noise.channels import Channels
from usn.noise.choosing import choose_length, choose_share
from usn.noise.clock import row_period
from usn.noise.episodes import EpisodeKind
from usn.noise.faulty import FaultyRecording
from usn.noise.fields import MOST_ROWS, Continuous, Length, SomeShare
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


class DroppedRows(EpisodeKind):
    """A share `rate` of the rows is missing.

    With continuous actions, a touched episode loses a `share` of its rows, and its timestamps
    close up, as when a writer makes them from the row's number. It keeps both its ends.
    """

    takes = ("discrete", "continuous")
    leaves_gaps = True
    kind: Literal["dropped_rows"] = "dropped_rows"
    share: Continuous[SomeShare] = 0.1

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        stream = random_stream(seed, "noise", self.kind)
        is_dropped = choose_share(len(demonstrations), rate, stream)
        if is_dropped.all():
            raise UsnError(f"dropped_rows at rate {rate} leaves no rows. Lower the rate.")
        return demonstrations.take(~is_dropped)

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data = recording.demonstrations
        is_kept, firsts, lasts = np.ones(len(data), bool), data.first_rows, data.last_rows
        for episode in episodes.tolist():
            inner = np.arange(firsts[episode] + 1, lasts[episode])
            count = max(1, round(self.share * (len(inner) + 2)))
            stream = random_stream(seed, "noise", self.kind, episode)
            is_kept[stream.permutation(inner)[:count]] = False
        noisy = data.take(is_kept)
        if data.timestamps is not None:
            noisy = replace(noisy, timestamps=data.timestamps[firsts[noisy.episodes] + noisy.steps])
        return recording.after(self.kind, noisy, np.flatnonzero(is_kept))


class Timing(SpanKind, EpisodeKind):
    """A slow loop: for a span, one row in `slowdown` is written. The timestamps show the gaps."""

    takes = ("continuous",)
    needs_order = True
    leaves_gaps = True
    kind: Literal["timing"] = "timing"
    longest: Length = 60
    slowdown: Annotated[int, Field(ge=2, le=MOST_ROWS)] = 4

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data = recording.demonstrations
        if data.timestamps is None:
            data = replace(data, timestamps=data.steps * row_period(data))
        is_kept, firsts, lasts = np.ones(len(data), bool), data.first_rows, data.last_rows
        for episode in episodes.tolist():
            stream = random_stream(seed, "noise", self.kind, episode)
            inner = is_kept[firsts[episode] + 1 : lasts[episode]]
            length = choose_length(self.shortest, self.longest, len(inner), stream)
            start = stream.integers(len(inner) - length + 1)
            inner[start : start + length] = np.arange(1, length + 1) % self.slowdown == 0
        return recording.after(self.kind, data.take(is_kept), np.flatnonzero(is_kept))


class Reset(Kind):
    """A share `rate` of the boundaries between episodes is unmarked."""

    takes = ("discrete", "continuous")
    needs_order = True
    leaves_gaps = True
    kind: Literal["reset"] = "reset"

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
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


def _running_on(demonstrations: "Demonstrations", starts: np.ndarray) -> np.ndarray | None:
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
