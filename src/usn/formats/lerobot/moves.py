"""Where each row and episode of a LeRobot folder stands in its copy."""

from functools import cached_property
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
        self.episodes, self._fps = self._kept_episodes(), fps

    @cached_property
    def new(self) -> dict[str, np.ndarray]:
        new, is_kept = {key: values.copy() for key, values in self.old.items()}, self.is_kept
        if INDEX in new and not is_kept.all():
            new[INDEX] = np.cumsum(is_kept) - 1
        for episode, (number, frames, _) in self.episodes.items():
            own = self.rows[episode]
            new[EPISODE][own] = number
            if frames.start and FRAME in new:
                new[FRAME][own[is_kept[own]]] -= frames.start
            if frames.start and TIMESTAMP in new:
                new[TIMESTAMP][own] = self._started_earlier(own)
        return new

    @property
    def renumbers(self) -> bool:
        return len(self.episodes) < len(self.rows)

    def is_renumbered(self, episode: int) -> bool:
        return self.episodes[episode].number != episode

    def kept_rows(self, episode: int) -> np.ndarray:
        return self.rows[episode][self.is_kept[self.rows[episode]]]

    def rate(self, episode: int) -> float | None:
        """Its rows a second by their own times. A set's `fps` may be that of its cameras."""
        if TIMESTAMP not in self.old:
            return None
        first, last = self.old[TIMESTAMP][self.rows[episode][[0, -1]]].astype(float)
        return (self.episodes[episode].n_frames - 1) / (last - first) if last > first else None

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

    def _started_earlier(self, rows: np.ndarray) -> np.ndarray:
        times, n_cut = self.old[TIMESTAMP][rows].astype(float), int(self.is_kept[rows].argmax())
        nominal = np.arange(len(rows)) / (self._fps or np.nan)
        if np.allclose(times, nominal, rtol=0, atol=ON_TIME):
            return np.roll(nominal, n_cut)
        return times - (times[n_cut] - times[0])
