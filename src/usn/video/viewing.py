"""One pass over a clip's frames, which keeps a few numbers for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from usn.video.footage import Clip, Unreadable, open_video

# A frame shrinks to 36 x 48 grey pixels, in 48 cells.
ROWS, COLUMNS, CELL = 6, 8, 6
CELLS = ROWS * COLUMNS
FRAMES_AT_ONCE = 64  # So many fit in the cache.
ABSENT = "is missing"
# In grey levels: a slope that mere noise could make.
FAINT_EDGE = 4.0


@dataclass(frozen=True, eq=False)
class Viewing:
    """F frames.

    Attributes:
        motion: (F, 3, CELLS) each cell's change since the frame before, and its flow both ways.
        contrast: (F,) the standard deviation of the grey levels.
        scene: (CELLS,) the mean grey level of each cell.
        problem: why the video, or the rest of it, could not be read; or "".
    """

    motion: np.ndarray
    contrast: np.ndarray
    scene: np.ndarray
    fps: float
    problem: str = ""

    def __len__(self) -> int:
        return len(self.motion)


def view(clip: Clip) -> Viewing:
    motion, contrast = [np.empty((0, 3, CELLS), np.float32)], [np.empty(0, np.float32)]
    scene, fps, problem, last = np.zeros(CELLS), 0.0, "", None
    try:
        with open_video(clip.path) as video:
            fps = video.fps
            for frames in _shrunk(video.frames(clip)):
                motion.append(
                    _motion(np.concatenate([frames[:1] if last is None else last, frames]))
                )
                contrast.append(frames.reshape(len(frames), -1)[:, ::5].std(axis=1))
                scene, last = scene + _by_cell(frames.sum(axis=0)[None])[0], frames[-1:]
    except Unreadable as error:
        problem = f"cannot be read ({error})" if clip.path.exists() else ABSENT
    moved = np.concatenate(motion)
    return Viewing(moved, np.concatenate(contrast), scene / max(len(moved), 1), fps, problem)


def _shrunk(frames: Iterator[Any]) -> Iterator[np.ndarray]:
    """(n, 36, 48). Each pixel is the mean of four, since a true resize would cost as much as the
    decoding."""
    while samples := [_sampled(frame) for frame in islice(frames, FRAMES_AT_ONCE)]:
        yield np.add.reduce(samples, axis=1, dtype=np.uint16) * np.float32(1 / 4)


def _sampled(frame: Any) -> np.ndarray:
    if not _starts_with_grey(frame.format.name):
        frame = frame.reformat(format="gray")
    plane = frame.planes[0]
    return np.frombuffer(plane, np.uint8).take(_places(plane.height, plane.width, plane.line_size))


@cache
def _starts_with_grey(pixel_format: str) -> bool:
    return pixel_format.startswith("yuv") and pixel_format.endswith("p")


@cache
def _places(height: int, width: int, line_size: int) -> np.ndarray:
    """(4, 36, 48) offsets into a frame's bytes."""
    down, across = (
        ((np.arange(2 * CELL * cells) + 1 / 2) * side / (2 * CELL * cells)).astype(np.intp)
        for side, cells in [(height, ROWS), (width, COLUMNS)]
    )
    places = down[:, None] * line_size + across
    return np.array([places[row::2, column::2] for row in (0, 1) for column in (0, 1)])


def _motion(frames: np.ndarray) -> np.ndarray:
    """(n - 1, 3, CELLS). The flow is Lucas and Kanade's, in each direction alone."""
    change, middle = frames[1:] - frames[:-1], (frames[1:] + frames[:-1]).ravel()
    found = [_by_cell(np.abs(change))]
    for step in (1, frames.shape[2]):
        slope = np.zeros_like(middle)
        np.subtract(middle[2 * step :], middle[: -2 * step], out=slope[step:-step])
        slope = slope.reshape(change.shape)
        slope[:, [0, -1]] = slope[:, :, [0, -1]] = 0
        found.append(4 * _by_cell(change * slope) / (_by_cell(slope**2) + (4 * FAINT_EDGE) ** 2))
    return np.stack(found, axis=1)


def _by_cell(pixels: np.ndarray) -> np.ndarray:
    """(n, CELLS) means. As products, which are several times as fast as sums over short axes."""
    across = pixels.reshape(-1, CELL * COLUMNS) @ _averaging(COLUMNS)
    return (_averaging(ROWS).T @ across.reshape(len(pixels), -1, COLUMNS)).reshape(-1, CELLS)


@cache
def _averaging(cells: int) -> np.ndarray:
    return np.eye(cells, dtype=np.float32).repeat(CELL, axis=0) / CELL
