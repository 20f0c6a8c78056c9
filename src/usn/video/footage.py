"""A recording's videos, and reading their frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import av

# A recorder may add or lose so many frames at an episode's end.
SPARE_FRAMES = 2
# A playlist that is named like a video could lead to any file.
_ONLY_VIDEOS = {"format_whitelist": "mp4,matroska,avi", "protocol_whitelist": "file"}


class Clip(NamedTuple):
    """An episode's part of a video file, which may be missing. Its bounds are in seconds."""

    path: Path
    start: float = 0
    stop: float = float("inf")


class Footage(NamedTuple):
    """A source's videos.

    Attributes:
        clips: by camera, for the source's own number of an episode.
        has_frame_for_each_row: the layout promises that. Otherwise a camera has a rate of its own.
    """

    clips: Callable[[int], Mapping[str, Clip]]
    cameras: Sequence[str]
    has_frame_for_each_row: bool


class Video:
    """A file that is open. `fps` is the rate that it claims."""

    def __init__(self, container: "av.container.InputContainer") -> None:
        self._container, self._stream = container, container.streams.video[0]
        self._stream.thread_count = 1  # Workers share the cores out.
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or 0)
        self.codec = self._stream.codec.canonical_name

    def count_frames(self) -> int:
        """Of the whole file, without decoding them."""
        return sum(packet.size > 0 for packet in self._container.demux(self._stream))

    def frames(self, clip: Clip) -> Iterator["av.VideoFrame"]:
        """Those that are nearest to a time in the clip."""
        if clip.start > 0:
            self._container.seek(int(clip.start * 1e6))
        start, stop = (bound - 1 / (2 * self.fps) for bound in (clip.start, clip.stop))
        for frame in self._container.decode(self._stream):
            if (time := frame.time or 0) >= stop:
                return
            if time >= start:
                yield frame


class Unreadable(Exception):
    """A video is damaged, or is none."""


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    import av

    try:
        with av.open(f"file:{path}", options=_ONLY_VIDEOS) as container:
            if not container.streams.video or not container.streams.video[0].codec_context:
                raise Unreadable("it holds no video of a known codec")
            if not (video := Video(container)).fps:
                raise Unreadable("it gives no frame rate")
            yield video
    except av.FFmpegError as error:
        raise Unreadable(str(error.strerror).lower()) from error


def frames_in(clip: Clip) -> tuple[int, float]:
    """How many it has, and how many a second. None is decoded."""
    with open_video(clip.path) as video:
        if clip.stop < float("inf"):
            return round((clip.stop - clip.start) * video.fps), video.fps
        return video.count_frames(), video.fps


def goes_by_row(n_frames: int, n_rows: int) -> bool:
    return abs(n_frames - n_rows) <= SPARE_FRAMES


def frames_per_row(n_frames: int, n_rows: int, fps: float, rate: float) -> float:
    """A camera may have a rate of its own, and a row then goes with the frame at its time."""
    return fps / rate if rate > 0 and not goes_by_row(n_frames, n_rows) else 1
