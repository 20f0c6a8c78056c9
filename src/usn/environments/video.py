"""One episode as a video."""

import os
import tempfile
from pathlib import Path

import imageio.v2 as imageio
import numpy as np

from usn.environments.factory import Task
from usn.environments.rollouts import Actor
from usn.errors import UsnError
from usn.runtime.files import atomic_write
from usn.runtime.outputs import check_replaceable

SIGNATURE = "Played by usn evaluate"
# ffmpeg writes a file's tags last.
TAGS_WITHIN_BYTES = 4096


def _is_own_video(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAGS_WITHIN_BYTES))
        return SIGNATURE.encode() in file.read()


def write_video(actor: Actor, task: Task, seed: int, path: Path, force: bool = False) -> None:
    if path.suffix.lower() != ".mp4":
        raise UsnError(f"videos are MP4 files; name this one {path.with_suffix('.mp4')}.")
    check_replaceable(path, _is_own_video, force)
    # pygame would otherwise look for a screen and a sound card.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ["SDL_AUDIODRIVER"] = "dummy"
    with (
        task.make(render_mode="rgb_array") as env,
        tempfile.TemporaryDirectory() as folder,
    ):
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise UsnError(f"{task.id} cannot draw itself, so there can be no video.")
        draft, fps = Path(folder, "episode.mp4"), env.metadata.get("render_fps", 30)
        signed = ["-metadata", f"comment={SIGNATURE}"]
        with imageio.get_writer(draft, fps=fps, macro_block_size=2, output_params=signed) as writer:
            observation, finished = env.reset(seed=seed)[0], False
            while not finished:
                writer.append_data(np.asarray(env.render()))
                observation, _, terminated, truncated, _ = env.step(
                    actor(observation[None]).tolist()[0]
                )
                finished = terminated or truncated
        with atomic_write(path) as file:
            file.write(draft.read_bytes())
