"""One episode as a video."""

import os
import tempfile
from pathlib import Path

import imageio.v2 as imageio
import numpy as np

from usn.config.tasks import EnvironmentSettings
from usn.environments.factory import make_environment
from usn.environments.rollouts import Actor
from usn.errors import UsnError
from usn.runtime.files import atomic_write


def write_video(actor: Actor, environment: EnvironmentSettings, seed: int, path: Path) -> None:
    if path.suffix.lower() != ".mp4":
        raise UsnError(f"videos are MP4 files; name this one {path.with_suffix('.mp4')}.")
    # pygame would otherwise look for a screen and a sound card.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ["SDL_AUDIODRIVER"] = "dummy"
    with (
        make_environment(environment.id, environment.kwargs, render_mode="rgb_array") as env,
        tempfile.TemporaryDirectory() as folder,
    ):
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise UsnError(f"{environment.id} cannot draw itself, so there can be no video.")
        draft, fps = Path(folder, "episode.mp4"), env.metadata.get("render_fps", 30)
        with imageio.get_writer(draft, fps=fps, macro_block_size=2) as writer:
            observation, finished = env.reset(seed=seed)[0], False
            while not finished:
                writer.append_data(np.asarray(env.render()))
                observation, _, terminated, truncated, _ = env.step(
                    int(actor(observation[None])[0])
                )
                finished = terminated or truncated
        with atomic_write(path) as file:
            file.write(draft.read_bytes())
