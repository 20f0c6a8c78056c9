"""Videos, which a copy shares with its source unless they have to be cut."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from imageio_ffmpeg import get_ffmpeg_exe

from usn.formats.writing.edit import Unwritable

_SUFFIXES = (".mp4", ".mkv", ".mov", ".webm", ".avi")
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


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def link_video(path: Path, target: Path) -> None:
    """A hard link, which outlives the source; or on another disk, a copy."""
    _make_room(target)
    try:
        os.link(path.resolve(), target)
    except OSError:
        shutil.copyfile(path, target)


def cut_video(
    path: Path, target: Path, frames: range, fps: float, codec: str, is_depth: bool
) -> None:
    """Encoded anew, since a video can otherwise start only at a key frame."""
    _make_room(target)
    seconds = f"start={frames.start / fps}:end={frames.stop / fps}"
    command = [
        *(get_ffmpeg_exe(), "-nostdin", "-y", "-v", "error", "-progress", "pipe:1"),
        *("-protocol_whitelist", "file", "-f", "mp4", "-i", f"file:{path}"),
        *("-vf", f"trim=start_frame={frames.start}:end_frame={frames.stop},setpts=N/({fps}*TB)"),
        *("-af", f"atrim={seconds},asetpts=PTS-STARTPTS"),
        # A key frame in every two, as LeRobot has it, makes any frame quick to reach.
        *("-r", f"{fps}", "-g", "2", "-c:v"),
    ]
    for encoder in _LOSSLESS if is_depth else _ENCODERS.get(codec, _ENCODERS["h264"]):
        done = subprocess.run(
            [*command, *encoder, f"file:{target}"], capture_output=True, text=True, errors="replace"
        )
        if not done.returncode and re.search(r"(?m)^frame=[1-9]", done.stdout):
            return
    cause = done.stderr.strip().splitlines()[-1] if done.returncode else "it has too few frames"
    raise Unwritable(f"the video {path.name} cannot be cut ({cause}). Leave out --trim-idle.")


def _make_room(target: Path) -> None:
    """What is there may be a link to the source, which must not be written through."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
