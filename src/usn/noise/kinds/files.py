"""Slips in putting a recording together: an episode saved twice, and rows that lack numbers."""

from dataclasses import replace
from typing import Literal

import numpy as np

from usn.noise.channels import Channels
from usn.noise.episodes import EpisodeKind
from usn.noise.faulty import FaultyRecording
from usn.noise.fields import Length
from usn.runtime.seeds import random_stream


class FileKind(EpisodeKind):
    @property
    def spoils_labels(self) -> bool:
        return False


class Duplicate(FileKind):
    """A copy of each touched episode is added after the last."""

    kind: Literal["duplicate"] = "duplicate"

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data = recording.demonstrations
        order = np.append(np.arange(data.n_episodes), episodes)
        rows = np.concatenate(
            [np.arange(data.first_rows[own], data.last_rows[own] + 1) for own in order]
        )
        finals = data.final_observations
        noisy = replace(
            data,
            **data.columns_at(rows),
            episodes=np.repeat(np.arange(len(order)), data.lengths[order]),
            final_observations={new: finals[old] for new, old in enumerate(order) if old in finals},
        )
        return recording.after(self.kind, noisy, rows, touched=range(data.n_episodes, len(order)))


class Missing(FileKind):
    """A `stream` lacks its numbers in so many `rows` on end. In a state, a neighbour stands in."""

    kind: Literal["missing"] = "missing"
    stream: Literal["action", "state"] = "state"
    rows: Length = 1

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data = recording.demonstrations
        values = (data.actions if self.stream == "action" else data.observations).copy()
        is_missing = np.zeros(values.shape, bool)
        for episode in episodes.tolist():
            first, count = data.first_rows[episode], min(self.rows, data.lengths[episode] - 1)
            stream = random_stream(seed, "noise", self.kind, episode)
            start = first + stream.integers(data.lengths[episode] - count + 1)
            values[start : start + count] = values[start - 1 if start > first else start + count]
            is_missing[start : start + count] = True
        if self.stream == "action":
            noisy = replace(data, actions=np.where(is_missing, np.nan, values), has_blanks=True)
        else:
            is_missing |= data.missing_observations is not None and data.missing_observations
            noisy = replace(data, observations=values, missing_observations=is_missing)
        return recording.after(self.kind, noisy, touched=episodes)
