"""Cutting an episode's video to the rows that it keeps."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from imageio_ffmpeg import get_ffmpeg_exe

from usn.formats.copy import Copy
from usn.formats.edit import Edit, Unwritable
from usn.formats.source import count
from usn.runtime.progress import progress_bar
from usn.video.footage import Unreadable, frames_per_row, open_video

# By codec, the encoders to try, at a higher quality than LeRobot records with.
_ENCODERS = {
    "av1": [
        ["libsvtav1", "-crf", "24", "-preset", "10"],
        ["libaom-av1", "-crf", "24", "-cpu-used", "8"],
    ],
    "hevc": [["libx265", "-crf", "18", "-preset", "veryfast", "-bf", "0"]],
    "h264": [["libx264", "-crf", "16", "-preset", "veryfast", "-bf", "0"]],
}
_LOSSLESS = [["libx265", "-x265-params", "lossless=1", "-bf", "0"]]


class Cut(NamedTuple):
    """An episode's video keeps what `rows` of its `n_rows` show, which it does `delay` frames
    late. `rate` is rows a second."""

    video: Path
    rows: range
    n_rows: int
    rate: float
    is_depth: bool = False
    delay: int = 0


def cut_videos(cuts: Sequence[Cut], edit: Edit, copy: Copy) -> None:
    if not cuts:
        return
    with progress_bar("Cutting videos", len(cuts)) as advance:
        for cut in cuts:
            _encode(cut, copy.target(cut.video))
            advance(1)
    edit.note(f"Cut {count(len(cuts), 'video')} to their episodes' rows, by encoding anew.")


def _encode(cut: Cut, target: Path) -> None:
    """Anew, since a video can otherwise start only at a key frame."""
    try:
        with open_video(cut.video) as video:
            n_frames, codec, fps = video.count_frames(), video.codec, video.fps
    except Unreadable as error:
        raise _uncut(cut, "it cannot be read") from error
    pace = frames_per_row(n_frames, cut.n_rows, fps, cut.rate)
    first, stop = (round(row * pace) + cut.delay for row in (cut.rows.start, cut.rows.stop))
    for encoder in _LOSSLESS if cut.is_depth else _ENCODERS.get(codec, _ENCODERS["h264"]):
        done = _ffmpeg(
            cut.video,
            *("-vf", f"trim=start_frame={first}:end_frame={stop},setpts=N/({fps}*TB)"),
            *("-af", f"atrim=start={first / fps}:end={stop / fps},asetpts=PTS-STARTPTS"),
            # A key frame in every two, as LeRobot has it, makes any frame quick to reach.
            *("-r", f"{fps}", "-g", "2", "-progress", "pipe:1", "-c:v", *encoder, f"file:{target}"),
        )
        if not done.returncode and re.search(r"(?m)^frame=[1-9]", done.stdout):
            return
    raise _uncut(cut, done.stderr.splitlines()[-1] if done.returncode else "it has too few frames")


def _ffmpeg(video: Path, *options: str) -> subprocess.CompletedProcess[str]:
    """A playlist that is named like a video could lead to any file, so only MP4 is read."""
    reading = ["-nostdin", "-y", "-protocol_whitelist", "file", "-f", "mp4", "-i", f"file:{video}"]
    command = [get_ffmpeg_exe(), *reading, *options]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def _uncut(cut: Cut, cause: str) -> Unwritable:
    name = "/".join(cut.video.parts[-2:])
    return Unwritable(
        f"the video {name} cannot be cut ({cause}). Leave out --trim-idle, or drop its episode."
    )
