"""A clone before and after repair, side by side, from the stored `pick_and_place` study.

    python -m scripts.repair_video docs/images/pick_and_place.gif

Both play the first evaluation episodes of the study's first seed, so nothing is hand-picked.
With no screen MuJoCo draws through EGL (Debian's libegl1 and libgl1-mesa-dri), or with
MUJOCO_GL=osmesa through OSMesa (libosmesa6).
"""

from collections.abc import Iterator
from pathlib import Path

import click
import gymnasium as gym
import imageio.v2 as imageio
import numpy as np
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from kedro.io import DataCatalog
from PIL import Image, ImageDraw, ImageFont

from usn.config.grids import Part
from usn.config.names import named
from usn.config.tasks import EnvironmentSettings
from usn.environments.fit import fit_task
from usn.policies.policy import Policy
from usn.project.folder import require_project
from usn.runtime.seeds import episode_seeds

STUDY = "pick_and_place"
TITLES = {"bc": "Before repair (bc)", "bc_relabel": "After repair (bc_relabel)"}
WIDTH, HEIGHT, BAR = 280, 240, 24
CAMERA = {"distance": 1.25, "azimuth": 150.0, "elevation": -18.0, "lookat": (1.33, 0.75, 0.6)}
# Every second step of 40 ms is shown, and an episode's outcome for a second.
STRIDE, FRAME_MS, OUTCOME_MS = 2, 80, 1040
COLOURS = 64


@click.command(help=__doc__)
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--noise", default="gripper_reversed", show_default=True)
@click.option("--episodes", type=click.IntRange(1), default=4, show_default=True)
def main(output: Path, noise: str, episodes: int) -> None:
    if output.suffix not in (".gif", ".mp4"):
        raise click.BadParameter("name a .gif or an .mp4 file.", param_hint="OUTPUT")
    bootstrap_project(project := require_project())
    with KedroSession.create(project, env=STUDY) as session:
        context = session.load_context()
        parts = (part for part in context.params["study"].parts if part.noise == noise)
        if (part := next(parts, None)) is None:
            raise click.BadParameter(f"the study has no {noise}.", param_hint="--noise")
        policies = {name: first_policy(context.catalog, part, name) for name in TITLES}
        environment = context.params["tasks"][part.task].environment
    sides = [list(film(policies[name], environment, TITLES[name], episodes)) for name in TITLES]
    frames = [np.hstack([left, right]) for (left, _), (right, _) in zip(*sides, strict=True)]
    output.parent.mkdir(parents=True, exist_ok=True)
    write = write_gif if output.suffix == ".gif" else write_mp4
    write(output, frames, [duration for _, duration in sides[0]])
    click.echo(f"Wrote {output}: {output.stat().st_size / 1000:.0f} kB.")


def first_policy(catalog: DataCatalog, part: Part, method: str) -> Policy:
    if not catalog.exists(name := named(part.name, method, "policies")):
        raise click.ClickException(f"{name} is not stored. First run `usn sweep --env {STUDY}`.")
    return catalog.load(name).member(0)


def film(
    policy: Policy, environment: EnvironmentSettings, title: str, episodes: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Each frame, and for how many milliseconds it is shown."""
    view = {"width": WIDTH, "height": HEIGHT, "default_camera_config": CAMERA}
    seen = environment.model_copy(update={"kwargs": environment.kwargs | view})
    seeds = episode_seeds("evaluation", policy.description.members[0]["seed"], episodes)
    with fit_task(seen, policy.description, "the policy").make("rgb_array") as env:
        # Shadows, mirrors and smoothing are slow without a GPU, and make a GIF larger.
        model = env.unwrapped.model
        model.light_castshadow[:] = model.mat_reflectance[:] = model.vis.quality.offsamples = 0
        model.geom_rgba[model.geom_bodyid == model.body("robot0:mocap").id] = 0  # Guide lines.
        for number, seed in enumerate(seeds, 1):
            state, step, is_over = env.reset(seed=seed)[0], 0, False
            while not is_over:
                if step % STRIDE == 0:
                    yield captioned(env, title, f"Episode {number}", "black"), FRAME_MS
                state, _, terminated, truncated, info = env.step(policy.labels(state[None])[0])
                step, is_over = step + 1, terminated or truncated
            word, colour = ("success", "green") if info["is_success"] else ("failure", "firebrick")
            click.echo(f"{title}, episode {number}: {word}")
            yield captioned(env, title, f"Episode {number}: {word}", colour), OUTCOME_MS


def captioned(env: gym.Env, title: str, caption: str, colour: str) -> np.ndarray:
    page = Image.new("RGB", (WIDTH + 4, HEIGHT + 2 * BAR), "white")
    page.paste(Image.fromarray(env.render()), (2, BAR))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(15)
    pen.text((page.width / 2, BAR / 2), title, "black", font, anchor="mm")
    pen.text((page.width / 2, page.height - BAR / 2), caption, colour, font, anchor="mm")
    return np.asarray(page)


def write_gif(path: Path, frames: list[np.ndarray], durations: list[int]) -> None:
    """With one palette and no dithering, only the pixels that move are stored again."""
    palette = Image.fromarray(np.vstack(frames)).quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


def write_mp4(path: Path, frames: list[np.ndarray], durations: list[int]) -> None:
    with imageio.get_writer(path, fps=1000 / FRAME_MS, macro_block_size=2) as writer:
        for frame, duration in zip(frames, durations, strict=True):
            for _ in range(duration // FRAME_MS):
                writer.append_data(frame)


if __name__ == "__main__":
    main()
