"""Where each row and episode of a LeRobot folder stands in its copy."""

from typing import NamedTuple

import numpy as np

from usn.formats.edit import Cells, Unwritable
from usn.formats.lerobot.data_files import rows_by_episode
from usn.formats.lerobot.metadata import EPISODE, FRAME, INDEX, TIMESTAMP
from usn.formats.source import Source

# LeRobot's own tolerance, within which a timestamp is its frame's number over the rate.
ON_TIME = 1e-4


class Kept(NamedTuple):
    """An episode's number in the copy, and the frames that it keeps of the `n_frames` it had."""

    number: int
    frames: range
    n_frames: int

    @property
    def is_trimmed(self) -> bool:
        return len(self.frames) < self.n_frames


class Moves:
    """By the source's N rows and its episode numbers.

    Attributes:
        old, new: the (N,) columns that count rows, episodes and seconds, before and after.
        rows: of each episode.
        episodes: those that stay.
    """

    def __init__(self, source: Source, is_kept: np.ndarray, fps: float | None) -> None:
        keys = [key for key in (EPISODE, FRAME, INDEX, TIMESTAMP) if key in source.fields]
        self.old = {key: np.asarray(source.fields[key]()).ravel() for key in keys}
        self.is_kept, self.rows = is_kept, rows_by_episode(self.old[EPISODE])
        self.episodes = self._kept_episodes()
        self.new = {key: values.copy() for key, values in self.old.items()}
        if INDEX in keys and not is_kept.all():
            self.new[INDEX] = np.cumsum(is_kept) - 1
        for episode, (number, frames, _) in self.episodes.items():
            own = self.rows[episode]
            self.new[EPISODE][own] = number
            if frames.start and FRAME in keys:
                self.new[FRAME][own[is_kept[own]]] -= frames.start
            if frames.start and TIMESTAMP in keys:
                self._start_earlier(own, fps)

    @property
    def renumbers(self) -> bool:
        return len(self.episodes) < len(self.rows)

    def is_renumbered(self, episode: int) -> bool:
        return self.episodes[episode].number != episode

    def kept_rows(self, episode: int) -> np.ndarray:
        return self.rows[episode][self.is_kept[self.rows[episode]]]

    def counters(self) -> dict[str, Cells]:
        changed = {
            k: np.flatnonzero(self.is_kept & (self.new[k] != v)) for k, v in self.old.items()
        }
        return {key: Cells(rows, self.new[key][rows, None]) for key, rows in changed.items()}

    def _kept_episodes(self) -> dict[int, Kept]:
        places = {episode: np.flatnonzero(self.is_kept[own]) for episode, own in self.rows.items()}
        renumbers, kept = not all(map(len, places.values())), dict[int, Kept]()
        for episode, steps in places.items():
            if not len(steps):
                continue
            if steps[-1] - steps[0] >= len(steps):
                raise Unwritable(
                    f"episode {episode} would lose rows from its middle, unlike its video."
                )
            rows = self.rows[episode]
            own = self.old[FRAME][rows] if FRAME in self.old else np.arange(len(rows))
            first, last, end = (int(own[at] - own[0]) for at in (steps[0], steps[-1], -1))
            kept[episode] = Kept(
                len(kept) if renumbers else episode, range(first, last + 1), end + 1
            )
        return kept

    def _start_earlier(self, rows: np.ndarray, fps: float | None) -> None:
        times, n_cut = self.old[TIMESTAMP][rows].astype(float), int(self.is_kept[rows].argmax())
        nominal = np.arange(len(rows)) / (fps or np.nan)
        if np.allclose(times, nominal, rtol=0, atol=ON_TIME):
            self.new[TIMESTAMP][rows[n_cut:]] = nominal[: len(rows) - n_cut]
        else:
            self.new[TIMESTAMP][rows] = times - (times[n_cut] - times[0])
