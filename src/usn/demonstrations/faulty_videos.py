"""A copy of a recording's folder in which some videos have faults."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from usn.config.base import parse_settings
from usn.demonstrations.importing import as_demonstrations
from usn.errors import UsnError
from usn.formats.opening import footage_of
from usn.noise.kinds.cameras import BLACK, Reel, VideoFaults
from usn.runtime.outputs import staging
from usn.runtime.seeds import random_stream
from usn.video.footage import Clip, Unreadable, frames_in, open_video

# Each faulty clip, with the clip that it is made of.
Reels = dict[Clip, tuple[Clip, Reel]]


def add_video_faults(
    source: str | PathLike[str],
    out: str | PathLike[str],
    faults: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    rate: float,
    seed: int = 0,
) -> pd.DataFrame:
    """Copy a LeRobot or Diffusion Policy folder, and spoil a share `rate` of each camera's videos.

    Each of those gets one of the `faults` in turn, such as `{"kind": "lag", "frames": 4}`.
    Returns their source_episode, stream, kind, how and size.
    """
    wanted = parse_settings(VideoFaults, {"faults": faults, "rate": rate, "seed": seed})
    recorded, source, out = as_demonstrations(source), Path(source).resolve(), Path(out).resolve()
    if out.exists() or out.is_relative_to(source):
        raise UsnError(f"{out} must be a new folder, outside the source.")
    if (footage := footage_of(source)) is None or recorded.source_episodes is None:
        raise UsnError(f"{source} has no videos.")
    clips = {
        (episode, camera): clip
        for episode in map(int, recorded.source_episodes)
        for camera, clip in footage.clips(episode).items()
        if clip.path.is_file()
    }
    reels, truth = Reels(), []
    try:
        for camera in footage.cameras:
            draws = random_stream(seed, "noise", "videos", camera)
            episodes = draws.permutation([own for own, key in clips if key == camera]).tolist()
            for episode, fault in zip(
                episodes[: round(rate * len(episodes))], cycle(wanted.faults)
            ):
                reel = fault.reel(frames_in(clip := clips[episode, camera])[0], draws)
                reels[clip] = _shown(clips, episode, camera, reel.of, draws), reel
                truth.append((episode, camera, fault.kind, getattr(fault, "how", ""), reel.size))
        by_file = defaultdict[Path, list[Clip]](list)
        for clip in sorted(clips.values()):
            by_file[clip.path].append(clip)
        with staging(out.parent) as stage:
            shutil.copytree(source, stage / "new", copy_function=shutil.copyfile)
            for path in {clip.path for clip in reels}:
                _film(by_file[path], reels, stage / "new" / path.relative_to(source))
            (stage / "new").rename(out)
    except Unreadable as error:
        raise UsnError(f"a video of {source} cannot be read: {error}.") from error
    return pd.DataFrame(sorted(truth), columns=["source_episode", "stream", "kind", "how", "size"])


def _shown(
    clips: Mapping[tuple[int, str], Clip],
    episode: int,
    camera: str,
    of: str,
    draws: np.random.Generator,
) -> Clip:
    differs = of == "episode", of == "camera"
    fitting = [
        own for key, own in clips.items() if (key[0] != episode, key[1] != camera) == differs
    ]
    if not fitting:
        raise UsnError(f"there is no video of another {of}.")
    return fitting[draws.integers(len(fitting))]


def _film(clips: Sequence[Clip], reels: Reels, target: Path) -> None:
    """One file, which in LeRobot v3.0 holds several episodes."""
    import av

    with open_video(clips[0].path) as video:
        fps, first = video.fps, next(video.frames(clips[0]))
    black = av.VideoFrame.from_ndarray(np.zeros((first.height, first.width), np.uint8), "gray")
    with av.open(f"file:{target}", "w") as container:
        for clip in clips:
            whole = np.arange(frames_in(clip)[0])
            shown, reel = reels.get(clip, (clip, Reel(whole)))
            if len(clips) > 1 and len(reel.frames) != len(whole):
                raise UsnError("a video that shares its file cannot have another length or rate.")
            if not container.streams:
                rate = Fraction(fps * reel.pace).limit_denominator(1001)
                options = {"crf": "18", "preset": "ultrafast"}
                stream = container.add_stream("libx264", rate, options)
                stream.width, stream.height = first.width, first.height
                stream.pix_fmt = "yuv444p" if (first.width | first.height) % 2 else "yuv420p"
            for at, frame in enumerate(_frames(shown, reel.frames), round(clip.start * fps)):
                frame = frame or black
                frame.pts, frame.time_base, frame.pict_type = at, 1 / rate, 0
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _frames(clip: Clip, positions: np.ndarray) -> Iterator[Any]:
    """None for a black one. A clip that is too short starts again, since a still would be seen."""

    def endless() -> Iterator[Any]:
        while True:
            with open_video(clip.path) as video:
                if (first := next(frames := video.frames(clip), None)) is None:
                    raise Unreadable("it has no frames")
                yield first
                yield from frames

    frames, at, frame = endless(), -1, None
    for position in positions.tolist():
        while at < position:
            at, frame = at + 1, next(frames)
        yield None if position == BLACK else frame
