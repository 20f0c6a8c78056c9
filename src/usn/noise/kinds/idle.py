"""Standing still before an episode starts and after it ends."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from usn.noise.base import SpanKind
from usn.noise.channels import Channels
from usn.noise.clock import row_period
from usn.noise.episodes import EpisodeKind
from usn.noise.faulty import FaultyRecording
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


class Idle(SpanKind, EpisodeKind):
    """A span of standing still is added `at` each end."""

    takes = ("continuous",)
    needs_order = True
    leaves_gaps = True
    kind: Literal["idle"] = "idle"
    longest: Annotated[int, Field(ge=1, le=100_000)] = 60
    at: Literal["start", "end", "both"] = "both"

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data = recording.demonstrations
        stream = random_stream(seed, "noise", self.kind, "waits")
        waits = np.zeros((2, data.n_episodes), np.int64)
        waits[:, episodes] = stream.integers(self.shortest, self.longest + 1, (2, len(episodes)))
        before, after = waits * [[self.at != "end"], [self.at != "start"]]

        # The wait at the end takes the last row's place: that row's action would have moved on.
        repeats = np.ones(len(data), np.int64)
        repeats[data.first_rows] += before
        repeats[data.last_rows] += np.maximum(after - 1, 0)
        rows = np.repeat(np.arange(len(data)), repeats)
        noisy = _repeated(data, rows, after)
        to_go = noisy.last_rows[noisy.episodes] - np.arange(len(noisy))
        is_idle = (noisy.steps < before[noisy.episodes]) | (to_go < after[noisy.episodes])

        noisy.actions[is_idle] = _standing_still(recording, channels, rows[is_idle])
        if noisy.rewards is not None:
            noisy.rewards[is_idle & (to_go > 0)] = 0
        return recording.after(self.kind, noisy, rows, is_idle)


def _repeated(data: "Demonstrations", rows: np.ndarray, after: np.ndarray) -> "Demonstrations":
    """These rows, with each end flag on its episode's new last row and the clock running on."""
    episodes = data.episodes[rows]
    is_last = np.append(np.diff(episodes) > 0, True)
    last_observations = data.observations[data.last_rows]
    noisy = replace(
        data,
        observations=data.observations[rows],
        actions=data.actions[rows],
        episodes=episodes,
        terminated=data.terminated[rows] & is_last,
        truncated=data.truncated[rows] & is_last,
        rewards=None if data.rewards is None else data.rewards[rows],
        final_observations={
            episode: last_observations[episode] if after[episode] else final
            for episode, final in data.final_observations.items()
        },
    )
    if data.timestamps is None:
        return noisy
    waited = noisy.steps - data.steps[rows]
    return replace(noisy, timestamps=data.timestamps[rows] + waited * row_period(data))


def _standing_still(recording: FaultyRecording, channels: Channels, rows: np.ndarray) -> np.ndarray:
    """The command that stays at these rows' states.

    A position is the state's own. A velocity or a force is 0. Anything else is held.
    """
    true = recording.true_actions
    is_rate = (channels.low <= 0) & (channels.high >= 0) & ~channels.is_switch
    still = np.where(is_rate, 0, true[rows])
    for channel, column in channels.columns.items():
        positions = recording.demonstrations.observations.reshape(len(true), -1)[:, column]
        still[:, channel] = positions[rows] + np.mean(true[:, channel] - positions)
    return still
