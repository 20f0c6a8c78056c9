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
        columns = ["observations", "actions", "terminated", "truncated", "rewards", "timestamps"]
        columns += ["missing_actions", "missing_observations"]
        finals = data.final_observations
        noisy = replace(
            data,
            **{c: values[rows] for c in columns if (values := getattr(data, c)) is not None},
            episodes=np.repeat(np.arange(len(order)), data.lengths[order]),
            final_observations={new: finals[old] for new, old in enumerate(order) if old in finals},
        )
        return recording.after(self.kind, noisy, rows, touched=range(data.n_episodes, len(order)))


class Missing(FileKind):
    """A `stream` lacks its numbers in so many `rows` on end. A neighbour stands in."""

    kind: Literal["missing"] = "missing"
    stream: Literal["action", "state"] = "state"
    rows: Length = 1

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data, name = (
            recording.demonstrations,
            "actions" if self.stream == "action" else "observations",
        )
        values, known = getattr(data, name).copy(), getattr(data, f"missing_{name}")
        is_missing = np.zeros(values.shape, bool) if known is None else known.copy()
        for episode in episodes.tolist():
            first, count = data.first_rows[episode], min(self.rows, data.lengths[episode] - 1)
            stream = random_stream(seed, "noise", self.kind, episode)
            start = first + stream.integers(data.lengths[episode] - count + 1)
            values[start : start + count] = values[start - 1 if start > first else start + count]
            is_missing[start : start + count] = True
        noisy = replace(data, **{name: values, f"missing_{name}": is_missing})
        return recording.after(self.kind, noisy, touched=episodes)
