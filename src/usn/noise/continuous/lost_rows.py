"""Rows that were never written. Every action stays right, and an episode keeps both its ends."""

from dataclasses import replace

import numpy as np

from usn.config.noise import DroppedRowsSettings, TimingSettings
from usn.noise.checks import check_sequential
from usn.noise.choosing import choose_length
from usn.noise.clock import row_period
from usn.noise.continuous.base import EpisodeFault
from usn.noise.continuous.channels import Channels
from usn.noise.faulty import FaultyRecording
from usn.runtime.seeds import random_stream


class DroppedRows(DroppedRowsSettings, EpisodeFault):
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


class Timing(TimingSettings, EpisodeFault):
    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data = recording.demonstrations
        check_sequential(data, self.kind)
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
