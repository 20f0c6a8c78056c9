"""Faults of an episode's video. Each says which frames the faulty video shows."""

from abc import abstractmethod
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from usn.config.base import Settings
from usn.noise.fields import Length, Listed, SomeShare

BLACK = -1


class Reel(NamedTuple):
    """A faulty video.

    Attributes:
        frames: positions in the video that it is made `of`, in order; or BLACK.
        size: the fault's, in frames.
        pace: the rate that it claims, as a share of the true one.
    """

    frames: np.ndarray
    size: int = 0
    of: Literal["own", "episode", "camera"] = "own"
    pace: float = 1


class VideoKind(Settings):
    kind: str

    @abstractmethod
    def reel(self, n_frames: int, draws: np.random.Generator) -> Reel: ...


class VideoLag(VideoKind):
    """The video is late by one of these numbers of `frames`, or early if that is negative."""

    kind: Literal["lag"] = "lag"
    frames: Annotated[tuple[int, ...], Listed, Field(min_length=1)] = (2, 4, 8)

    def reel(self, n_frames: int, draws: np.random.Generator) -> Reel:
        delay = int(draws.choice(self.frames))
        return Reel(np.clip(np.arange(n_frames) - delay, 0, n_frames - 1), delay)


class Mismatch(VideoKind):
    """The video is another `episode`'s or `camera`'s, brought to this one's length. Or it has
    only a `share` of its `length`, or of its `rate`."""

    kind: Literal["mismatch"] = "mismatch"
    how: Literal["episode", "camera", "length", "rate"] = "episode"
    share: SomeShare = 0.5

    def reel(self, n_frames: int, draws: np.random.Generator) -> Reel:
        fewer = np.arange(max(int(self.share * n_frames), 1))
        match self.how:
            case "length":
                return Reel(fewer, len(fewer))
            case "rate":
                return Reel((fewer / self.share).astype(int), len(fewer), pace=self.share)
            case other:
                return Reel(np.arange(n_frames), of=other)


class Freeze(VideoKind):
    """One picture stays for so many `frames`."""

    kind: Literal["stuck"] = "stuck"
    frames: Length = 30

    def reel(self, n_frames: int, draws: np.random.Generator) -> Reel:
        frames, count = np.arange(n_frames), min(self.frames, n_frames - 1)
        start = 1 + draws.integers(n_frames - count)
        frames[start : start + count] = start - 1
        return Reel(frames, count)


class Blank(VideoKind):
    """So many `frames` on end are black."""

    kind: Literal["blank"] = "blank"
    frames: Length = 30

    def reel(self, n_frames: int, draws: np.random.Generator) -> Reel:
        frames, count = np.arange(n_frames), min(self.frames, n_frames)
        start = draws.integers(n_frames - count + 1)
        frames[start : start + count] = BLACK
        return Reel(frames, count)


class VideoFaults(Settings):
    faults: Annotated[
        list[Annotated[VideoLag | Mismatch | Freeze | Blank, Field(discriminator="kind")]],
        Listed,
        Field(min_length=1),
    ]
    rate: float = Field(ge=0, le=1)
    seed: int = Field(ge=0)
