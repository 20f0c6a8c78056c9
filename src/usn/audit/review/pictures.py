"""Frames to put into the page, and videos to link from it."""

import os
from base64 import b64encode
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from usn.data.value import Demonstrations
from usn.formats.lerobot.metadata import Metadata, is_lerobot
from usn.repair.episodes import source_spans

# A frame shows the state in which the action was taken, and the next one its effect.
AROUND_A_ROW = (0, 1, -1, 2)
LARGEST_SIDE = 160


def frames_within(budget: int, recorded: Demonstrations, rows: Iterable[int]) -> dict[int, str]:
    """By row, as data URIs: the frames around each of the rows in turn, up to `budget` bytes."""
    frames: dict[int, str] = {}
    states = recorded.observations if recorded.frame_shape else recorded.states
    for row in (row + by for row in rows for by in AROUND_A_ROW):
        if row not in frames and 0 <= row < len(recorded):
            frame = _as_uri(np.asarray(states[row : row + 1])[0])
            if (budget := budget - len(frame) - 16) < 0:
                break
            frames[row] = frame
    return frames


def _as_uri(frame: np.ndarray) -> str:
    """Of (H, W) or (channels, H, W). Channels that are not a colour's stand side by side."""
    if frame.ndim == 3:
        frame = frame.transpose(1, 2, 0) if len(frame) == 3 else np.hstack(list(frame[-4:]))
    # Category codes, such as a grid's, would all look black.
    brightest = max(int(frame.max()), 1)
    image = Image.fromarray(frame * (255 // brightest) if brightest < 32 else frame)
    image.thumbnail((2 * LARGEST_SIDE, LARGEST_SIDE))
    image.save(file := BytesIO(), "PNG")
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


def videos_of(
    recorded: Demonstrations, episodes: Iterable[int], source: Path, folder: Path | None
) -> dict[int, list[dict[str, Any]]]:
    """By episode, a LeRobot folder's, linked from a page that is saved in `folder`.

    `start` is the time of the episode's first row. A video that is not there has no `url`.
    """
    if not is_lerobot(source) or recorded.source_episodes is None:
        return {}
    metadata, ids, spans = Metadata.read(source), recorded.source_episodes, source_spans(recorded)

    def link(path: Path) -> str:
        if folder is None or path.resolve().drive != folder.resolve().drive:
            return path.resolve().as_uri()
        return quote(Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix())

    def videos(episode: int) -> Iterator[dict[str, Any]]:
        number = int(ids[episode])
        # The import may have split the source's episode.
        into = (recorded.first_rows[episode] - spans[number][0]) / (recorded.fps or np.inf)
        for camera, clip in metadata.clips(number).items():
            url = link(clip.path) if clip.path.is_file() else None
            yield {"camera": camera, "url": url, "start": float(clip.start + into)}

    return {episode: list(videos(episode)) for episode in episodes}
