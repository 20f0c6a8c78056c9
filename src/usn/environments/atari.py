"""Atari games, as frames or as the console's RAM, on ale-py's native interfaces."""

import re
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from usn.config.tasks import AtariSettings
from usn.errors import UsnError, describe_unknown

GAME_ID = re.compile(r"ALE/(\w+)-v5")
ATARI_LIKE_ID = re.compile(r"ALE/.*|.*(NoFrameskip|Deterministic)-v\d")
VIDEO_ZOOM = 4


def _cartridge(env_id: str) -> Path:
    from ale_py import ALEInterface, LoggerMode, roms

    ALEInterface.setLoggerMode(LoggerMode.Error)
    games = {f"ALE/{rom.title().replace('_', '')}-v5": rom for rom in roms.get_all_rom_ids()}
    if env_id not in games:
        cure = f"Games are named like ALE/Qbert-v5; '{env_id}' is not."
        raise UsnError(
            describe_unknown("game", env_id, games) if GAME_ID.fullmatch(env_id) else cure
        )
    path = roms.get_rom_path(games[env_id])
    assert path is not None
    return path


class AtariGame(gym.Env):
    """One whole game with its true score. A state is a (depth, H, W) stack of grey frames.

    The emulator has a thread of its own, so games that are told their actions with `announce`
    before any of them is stepped run at the same time.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 15}  # type: ignore[misc]

    def __init__(self, env_id: str, settings: AtariSettings) -> None:
        # Beside d3rlpy's gymnasium 1.0, ale-py registers no games and exports no vector interface.
        from ale_py._ale_py import ALEVectorInterface

        self.settings, size = settings, settings.screen_size
        self._emulator = ALEVectorInterface(
            rom_path=_cartridge(env_id),
            num_envs=1,
            num_threads=1,
            frame_skip=settings.frameskip,
            stack_num=1,
            img_height=size,
            img_width=size,
            noop_max=settings.noop_max,
            use_fire_reset=False,
            reward_clipping=False,
            repeat_action_probability=settings.repeat_action_probability,
            full_action_space=settings.full_action_space,
            max_episode_steps=2**31 - 1,
        )
        self.action_names = tuple(action.name for action in self._emulator.get_action_set())
        self.action_space = spaces.Discrete(len(self.action_names))
        self.observation_space = spaces.Box(0, 255, (settings.stack_size, size, size), np.uint8)
        self._is_announced = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        # Seeding reloads the cartridge, which is slow; -1 carries on with the emulator's stream.
        own_seed = -1 if seed is None else int(self.np_random.integers(2**31))
        frames, info = self._emulator.reset([0], [own_seed])
        self._state = frames[0].repeat(self.settings.stack_size, axis=0)
        return self._state, {"lives": int(info["lives"][0])}

    def announce(self, action: int) -> None:
        self._emulator.send([action], [1.0])
        self._is_announced = True

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._is_announced:
            self.announce(int(action))
        frames, rewards, terminated, truncated, info = self._emulator.recv()
        self._is_announced = False
        self._state = np.concatenate([self._state[1:], frames[0]])
        ends = bool(terminated[0]), bool(truncated[0])
        return self._state, float(rewards[0]), *ends, {"lives": int(info["lives"][0])}

    def render(self) -> Any:
        """The newest frame, as the policy sees it."""
        return np.kron(self._state[-1, ..., None], np.ones((VIDEO_ZOOM, VIDEO_ZOOM, 3), np.uint8))


class AtariRam(gym.Env):
    """The same game by the same rules. A state is the 128 bytes of the console's memory.

    Attributes:
        is_filmed: keep the screens that `frame` needs, which takes time.
    """

    metadata: ClassVar[dict[str, Any]] = AtariGame.metadata  # type: ignore[misc]
    is_filmed = False

    def __init__(self, env_id: str, settings: AtariSettings) -> None:
        from ale_py import ALEInterface

        self.settings, self._cartridge = settings, _cartridge(env_id)
        self._emulator = emulator = ALEInterface()
        emulator.setFloat("repeat_action_probability", settings.repeat_action_probability)
        emulator.loadROM(self._cartridge)
        is_full = settings.full_action_space
        self._actions = emulator.getLegalActionSet() if is_full else emulator.getMinimalActionSet()
        self.action_names = tuple(action.name for action in self._actions)
        self.action_space = spaces.Discrete(len(self._actions))
        self.observation_space = spaces.Box(0, 255, (emulator.getRAMSize(),), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        from ale_py import Action

        super().reset(seed=seed)
        if seed is not None:
            self._emulator.setInt("random_seed", int(self.np_random.integers(2**31)))
            self._emulator.loadROM(self._cartridge)
        self._emulator.reset_game()
        for _ in range(self.np_random.integers(self.settings.noop_max + 1)):
            self._emulator.act(Action.NOOP)
        self._screens = [self._emulator.getScreenGrayscale()] if self.is_filmed else []
        return self._state(), {"lives": self._emulator.lives()}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        emulator, taken = self._emulator, self._actions[int(action)]
        reward, self._screens = 0, []
        for _ in range(self.settings.frameskip):
            reward += emulator.act(taken)
            if self.is_filmed:
                self._screens.append(emulator.getScreenGrayscale())
        info = {"lives": emulator.lives()}
        return self._state(), float(reward), emulator.game_over(), False, info

    def render(self) -> Any:
        return self._emulator.getScreenRGB()

    def frame(self) -> np.ndarray:
        """What `AtariGame` would show: the last two screens' maximum, averaged by area."""
        screen, size = np.max(self._screens[-2:], axis=0), self.settings.screen_size
        rows, columns = (_area_weights(side, size) for side in screen.shape)
        return (rows @ screen @ columns.T).round().astype(np.uint8)

    def _state(self) -> np.ndarray:
        return self._emulator.getRAM().astype(np.float32)


@cache
def _area_weights(side: int, size: int) -> np.ndarray:
    """(size, side): the share of each new pixel that each old one covers."""
    covered = np.arange(size + 1)[:, None] * side / size - np.arange(side)
    return np.diff(covered.clip(0, 1), axis=0) * size / side


class ExpertTrainingRules(gym.Wrapper):
    """The usual aids to reinforcement learning: a reward is its sign, and a life an episode."""

    _carry_on: tuple[Any, dict[str, Any]] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None or self._carry_on is None:
            self._carry_on = self.env.reset(seed=seed, options=options)
        (state, info), self._carry_on = self._carry_on, None
        self._lives = info["lives"]
        return state, info

    def step(self, action: int) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        state, reward, terminated, truncated, info = self.env.step(action)
        lost_life, self._lives = 0 < info["lives"] < self._lives, info["lives"]
        if lost_life and not (terminated or truncated):
            self._carry_on = state, dict(info)
        return state, float(np.sign(float(reward))), terminated or lost_life, truncated, info


def announce_actions(envs: list[gym.Env], actions: list[int]) -> None:
    """Let games start on their next steps together. Other environments are left alone."""
    if isinstance(envs[0].unwrapped, AtariGame):
        for env, action in zip(envs, actions, strict=True):
            env.unwrapped.announce(action)  # type: ignore[attr-defined]
