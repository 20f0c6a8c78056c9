"""Gymnasium-Robotics' FetchPickAndPlace, with its reset mended. It needs the `robot` extra."""

import io
import os
import sys
from contextlib import redirect_stderr
from copy import copy
from functools import cache
from typing import Any

import numpy as np

from usn.errors import UsnError

try:
    with redirect_stderr(io.StringIO()):  # It prints a notice about other tasks.
        import mujoco
        from gymnasium_robotics.envs.fetch.pick_and_place import MujocoFetchPickAndPlaceEnv
        from gymnasium_robotics.utils.rotations import mat2euler
except ModuleNotFoundError as error:
    raise UsnError(
        f"it needs usn's `robot` extra, and {error.name} is not installed. "
        "In a checkout, run `make robot` or `pip install '.[robot]'`."
    ) from error

FINGERS = ("robot0:r_gripper_finger_joint", "robot0:l_gripper_finger_joint")
# What the parent's `_initialize_simulation` sets, besides the simulator's changing `data`.
SET_UP_ONCE = (
    *("model", "_model_names", "initial_time", "initial_qpos", "initial_qvel"),
    *("initial_gripper_xpos", "height_offset"),
)


class FetchPickAndPlace(MujocoFetchPickAndPlaceEnv):
    """An arm must grasp a block and hold it at a goal, on the table or in the air.

    The reset and the drawing are mended. The other methods give the parent's numbers, faster.
    """

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        # The model also holds how it is drawn, so a copy that draws has its own.
        self._shares_model = render_mode is None
        super().__init__(render_mode=render_mode, **options)

    def _reset_sim(self) -> bool:
        """Release 1.3.1 forgets the starting pose, which leaves the block on the floor."""
        super()._reset_sim()
        block = self.data.joint("object0:joint").qpos
        drawn_place = block[:2].copy()
        self.data.time = self.initial_time
        self.data.qpos[:], self.data.qvel[:] = self.initial_qpos, self.initial_qvel
        block[:2] = drawn_place
        mujoco.mj_forward(self.model, self.data)
        return True

    def render(self) -> np.ndarray:
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            os.environ.setdefault("MUJOCO_GL", "egl")
        try:
            return super().render()
        except Exception as error:  # Each OpenGL backend fails in its own way.
            raise UsnError(
                f"MuJoCo cannot draw here: {error}. With no screen it needs EGL (on Debian, "
                "libegl1 and libgl1-mesa-dri), or OSMesa (libosmesa6) and MUJOCO_GL=osmesa."
            ) from error

    def _render_callback(self) -> None:
        """Mark the goal. The parent also recomputes the physics, so filming changes an episode."""
        self.data.site("target0").xpos[:] = self.goal

    def _initialize_simulation(self) -> None:
        """Compiling the model takes as long as two episodes, and rollouts make 32 copies."""
        if not self._shares_model:
            super()._initialize_simulation()
            return
        original = _original()
        for name in SET_UP_ONCE:
            setattr(self, name, getattr(original, name))
        self.data = copy(original.data)

    def generate_mujoco_observations(self) -> tuple[np.ndarray, ...]:
        """The parent looks up every joint of the robot by name, to use the last two."""
        data, dt = self.data, self.dt
        grip, block = data.site("robot0:grip"), data.site("object0")
        fingers = [data.joint(name) for name in FINGERS]
        grip_velocity, _ = self._site_velocities(grip.id)
        block_velocity, block_spin = self._site_velocities(block.id)
        return (
            grip.xpos,
            block.xpos,
            block.xpos - grip.xpos,
            np.concatenate([finger.qpos for finger in fingers]),
            mat2euler(block.xmat.reshape(3, 3)),
            block_velocity * dt - grip_velocity * dt,
            block_spin * dt,
            grip_velocity * dt,
            np.concatenate([finger.qvel for finger in fingers]) * dt,
        )

    def _site_velocities(self, site: int) -> tuple[np.ndarray, np.ndarray]:
        linear, angular = np.empty((2, 3, self.model.nv))
        mujoco.mj_jacSite(self.model, self.data, linear, angular, site)
        return linear @ self.data.qvel, angular @ self.data.qvel


@cache
def _original() -> MujocoFetchPickAndPlaceEnv:
    return MujocoFetchPickAndPlaceEnv()
