"""Recorded episodes, held as flat arrays with one row per step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Self

import numpy as np

from usn.data.origin import Origin
from usn.data.splitting import HELD_OUT_SHARE, hold_out
from usn.errors import UsnError
from usn.runtime.blocks import row_blocks
from usn.spaces import ActionSpace, ObservationSpace
from usn.spaces.frames import StateArray, Successors

# Stands for a space until the arrays have said what it is.
_PLAIN: Any = None


@dataclass(frozen=True, eq=False, repr=False)
class Demonstrations:
    """N steps in episode order.

    Attributes:
        observations: (N, *shape), the state in which each action was taken: a vector, in which
            discrete choices are one-hot, or an image. For an Atari game, its newest frame.
        actions: the recorded labels: (N,) integers in [0, n_actions), or (N, n_actions) floats if
            they are continuous. `action_values` has them as the environment takes them.
        episodes: (N,) integers that start at 0 and rise by one at each new episode.
        terminated: (N,) bool; only an episode's last step may be set.
        truncated: (N,) bool, likewise. An episode with neither flag ended for an unknown reason.
        n_actions: the size of the action space, whether or not every action occurs; or the number
            of continuous channels.
        rewards: (N,) floats, NaN where unknown, or None. For reports; no learner reads them.
        final_observations: the state after an episode's last step, by episode, where known.
        action_names: one name per action or channel, or None.
        environment: the Gymnasium `id` and `kwargs`, and the `preprocessing`, or None.
        provenance: where the data came from; anything JSON can hold.
        sequential: False when the rows are unrelated samples, so that no row's
            observation is the state that followed the row before.
        observation_space: what the observations are; by default, plain numbers or images.
        action_space: what the labels stand for; by default, themselves.
        source_rows: (N,) each step's position in the source that it was imported from, or None.
        source_episodes: (n_episodes,) the source's own id for each episode, or None.
        timestamps: (N,) the recorder's clock in seconds, or None.
        fps: the rows a second that the source claims, or None.
        contradictions: what the source's metadata says that its data does not, as clauses.
        missing_actions, missing_observations: masks of their arrays' shapes, for values that the
            source lacks and a neighbour's stands in for; or None. Such rows are neither
            written to a file nor learned from.
        origins: the files that were read, after those that `usn import` made them from. They
            are not written to a demonstration file.
        first_rows, last_rows: (n_episodes,) the row of each episode's first and last step. They
            follow from `episodes`.
    """

    observations: np.ndarray
    actions: np.ndarray
    episodes: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    n_actions: int
    rewards: np.ndarray | None = None
    final_observations: Mapping[int, np.ndarray] = field(default_factory=dict)
    action_names: tuple[str, ...] | None = None
    environment: Mapping[str, Any] | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    sequential: bool = True
    observation_space: ObservationSpace = _PLAIN
    action_space: ActionSpace = _PLAIN
    source_rows: np.ndarray | None = None
    source_episodes: np.ndarray | None = None
    timestamps: np.ndarray | None = None
    fps: float | None = None
    contradictions: tuple[str, ...] = ()
    missing_actions: np.ndarray | None = None
    missing_observations: np.ndarray | None = None
    origins: tuple[Origin, ...] = ()
    first_rows: np.ndarray = field(init=False)
    last_rows: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self._check_shapes()
        self._check_values()
        self._find_bounds()
        self._check_episodes()
        self._settle_descriptions()

    def __len__(self) -> int:
        return len(self.observations)

    def __repr__(self) -> str:
        return (
            f"Demonstrations({len(self)} steps, {self.n_episodes} episodes, "
            f"observations {self.observation_shape}, {self.n_actions} "
            f"{'action channels' if self.is_continuous else 'actions'})"
        )

    @property
    def is_continuous(self) -> bool:
        return self.actions.ndim == 2 and self.actions.dtype.kind == "f"

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.observations.shape[1:]

    @property
    def frame_shape(self) -> tuple[int, ...] | None:
        """(depth, H, W) if a state is a stack of the frames in several rows, and otherwise None."""
        preprocessing = (self.environment or {}).get("preprocessing")
        if not isinstance(preprocessing, Mapping):
            return None
        return (preprocessing["stack_size"], *self.observation_shape)

    @property
    def observation_size(self) -> int:
        """How many numbers make one state."""
        return self.observation_space.size

    @property
    def states(self) -> StateArray:
        """What a policy sees at each row: (N, features) vectors or (N, channels, H, W) images."""
        return self.observation_space.states(self.observations, self.steps * self.sequential)

    @property
    def action_values(self) -> np.ndarray:
        """(N, ...) the actions as the environment takes them, such as rows of buttons."""
        space = self.action_space
        if space.is_continuous:
            return self.actions.reshape(len(self), *space.shape)
        return self.actions if space.counts_from_zero else space.values[self.actions]

    @property
    def label_names(self) -> tuple[str, ...]:
        """What to call each label, or each channel."""
        numbers = map(str, range(self.n_actions))
        return self.action_names or self.action_space.names or tuple(numbers)

    @property
    def n_episodes(self) -> int:
        return int(self.episodes[-1]) + 1

    @property
    def lengths(self) -> np.ndarray:
        """(n_episodes,) the steps in each episode."""
        return self.last_rows - self.first_rows + 1

    @property
    def steps(self) -> np.ndarray:
        """(N,) each row's position in its episode. `steps_at` is cheaper for some of the rows."""
        return self.steps_at(slice(None))

    def steps_at(self, rows: np.ndarray | slice) -> np.ndarray:
        steps = self._positions(rows)
        steps -= self.first_rows[self.episodes[rows]]
        return steps

    def next_observations(self) -> tuple[np.ndarray, np.ndarray]:
        """The state after each step, and an (N,) mask of the rows where it is known.

        Where it is unknown, the row's own observation stands in.
        """
        successors = self._successors()
        return successors.of(self.observations), successors.known

    def next_states(self) -> tuple[StateArray, np.ndarray]:
        """As `next_observations`, in the form of `states`. No frame is copied."""
        successors, steps = self._successors(), self.steps * self.sequential
        states = self.observation_space.next_states(self.observations, steps, successors)
        return states, successors.known

    def _successors(self) -> Successors:
        last_rows, continues = self.last_rows, np.full(len(self), self.sequential)
        continues[last_rows] = False
        finals = {last_rows[episode]: final for episode, final in self.final_observations.items()}
        return Successors(continues, finals)

    def finished_returns(self) -> np.ndarray:
        """The return of each episode that has an end flag and all its rewards."""
        if self.rewards is None:
            return np.empty(0)
        returns = np.bincount(self.episodes, weights=self.rewards)
        ended = (self.terminated | self.truncated)[self.last_rows]
        return returns[ended & ~np.isnan(returns)]

    def observations_digest(self) -> str:
        """The same for a recording, its noisy copies and their repairs."""
        digest = sha256()
        for rows in row_blocks(self.observations.shape):
            digest.update(np.ascontiguousarray(self.observations[rows]).data)
        return digest.hexdigest()[:16]

    def steps_digest(self) -> str:
        """Of the actions and episodes too."""
        digest = sha256(self.observations_digest().encode())
        for column in (self.actions, self.episodes):
            kind = "<f8" if column.dtype.kind == "f" else "<i8"
            for rows in row_blocks(column.shape):
                digest.update(np.ascontiguousarray(column[rows], kind).data)
        return digest.hexdigest()

    def current_origins(self) -> tuple[Origin, ...]:
        """Empty if the steps have changed since they were read."""
        return (
            self.origins if self.origins and self.origins[-1].steps == self.steps_digest() else ()
        )

    def split(self, share: float = HELD_OUT_SHARE, seed: int = 0) -> tuple[Self, Self]:
        """Episodes to train on, and a `share` of them to hold out.

        A recording that is mostly one episode is cut in two instead.
        """
        is_held_out = hold_out(self.episodes, seed, share)
        return self.take(~is_held_out), self.take(is_held_out)

    def take(self, rows: np.ndarray | slice) -> Self:
        """A copy of some rows, in order. Those of one episode must be consecutive."""
        rows = self._positions(rows)
        kept, episodes = np.unique(self.episodes[rows], return_inverse=True)
        has_end = np.zeros(len(kept), bool)
        has_end[episodes[rows == self.last_rows[kept][episodes]]] = True
        columns = ["observations", "actions", "terminated", "truncated", "rewards"]
        columns += ["source_rows", "timestamps", "missing_actions", "missing_observations"]
        return replace(
            self,
            **{c: values[rows] for c in columns if (values := getattr(self, c)) is not None},
            episodes=episodes,
            final_observations={
                new: self.final_observations[old]
                for new, old in enumerate(kept.tolist())
                if has_end[new] and old in self.final_observations
            },
            source_episodes=None if self.source_episodes is None else self.source_episodes[kept],
        )

    def without_missing(self) -> Self:
        """Without the rows that hold a stand-in. An episode ends at each such gap."""
        masks = [
            own for own in (self.missing_actions, self.missing_observations) if own is not None
        ]
        if not masks:
            return self
        is_gap = np.any([own.any(axis=1) for own in masks], axis=0)
        is_first = (self.steps == 0) | np.diff(is_gap, prepend=False)
        parts, ids = np.cumsum(is_first) - 1, self.source_episodes
        finals = {int(parts[self.last_rows[e]]): own for e, own in self.final_observations.items()}
        return replace(
            self,
            episodes=parts,
            final_observations=finals,
            source_episodes=None if ids is None else ids[self.episodes[is_first]],
            missing_actions=None,
            missing_observations=None,
        ).take(~is_gap)

    def bounds_within(self, is_kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The episodes that have a kept row, and the first and the last such row of each."""
        kept = np.flatnonzero(is_kept)
        starts, stops = np.searchsorted(kept, [self.first_rows, self.last_rows + 1])
        episodes = np.flatnonzero(starts < stops)
        return episodes, kept[starts[episodes]], kept[stops[episodes] - 1]

    def _positions(self, rows: np.ndarray | slice) -> np.ndarray:
        """The numbers of the rows that a slice, a mask or a list picks, as a new array."""
        if isinstance(rows, slice):
            return np.arange(*rows.indices(len(self)))
        self.terminated[rows]  # NumPy's own refusal of a row that is not there.
        picked = np.asarray(rows)
        return np.flatnonzero(picked) if picked.dtype == bool else picked.astype(int) % len(self)

    def _find_bounds(self) -> None:
        episodes = self.episodes
        firsts = np.append(0, np.flatnonzero(episodes[1:] != episodes[:-1]) + 1)
        if (episodes[firsts] != np.arange(len(firsts))).any():
            raise UsnError("episodes must count from 0 and rise by one, in row order.")
        lasts = np.append(firsts[1:], len(self)) - 1
        firsts.flags.writeable = lasts.flags.writeable = False  # Every caller gets these arrays.
        vars(self).update(first_rows=firsts, last_rows=lasts)

    def _settle_descriptions(self) -> None:
        """`dataclasses.replace` hands on descriptions that its new arrays may have outdated."""
        observed, acted = self.observation_space, self.action_space
        plain = ObservationSpace.of_array(self.observation_shape, self.observations.dtype)
        if self.frame_shape:
            if (self.observations.ndim, self.observations.dtype) != (3, np.uint8):
                raise UsnError(
                    "a game's observations must be single uint8 frames, as (steps, height, width); "
                    f"got {self.observations.dtype} of shape {self.observations.shape}."
                )
            observed = ObservationSpace.of_frames(*self.frame_shape)
        elif (
            observed is None
            or observed.stacks_frames
            or observed.stored_shape != plain.stored_shape
        ):
            observed = plain
        if acted is None or (acted.n, acted.is_continuous) != (self.n_actions, self.is_continuous):
            plain_actions = ActionSpace.of_channels if self.is_continuous else ActionSpace.of_size
            acted = plain_actions(self.n_actions)
        settled: dict[str, Any] = {"observation_space": observed, "action_space": acted}
        shapes = {
            **dict.fromkeys(["source_rows", "timestamps"], (len(self),)),
            "source_episodes": (self.n_episodes,),
            "missing_actions": self.actions.shape,
            "missing_observations": self.observations.shape,
        }
        for name, shape in shapes.items():
            if np.shape(getattr(self, name)) != shape:
                settled[name] = None
        vars(self).update(settled)

    def _check_shapes(self) -> None:
        if self.observations.ndim < 2 or self.observations.size == 0:
            raise UsnError(
                "observations must hold at least one step, as an array of (steps, features); "
                f"got shape {self.observations.shape}."
            )
        if self.is_continuous and self.actions.shape != (len(self), self.n_actions):
            raise UsnError(
                f"actions has shape {self.actions.shape}, but there are {len(self)} observations "
                f"and n_actions gives {self.n_actions} channels."
            )
        for name, kinds, meaning in [
            ("actions", "iu", "integers, or floats of shape (steps, channels)"),
            ("episodes", "i", "signed integers"),
            ("terminated", "b", "booleans"),
            ("truncated", "b", "booleans"),
            ("rewards", "f", "floats"),
        ]:
            column = getattr(self, name)
            if column is None or (name == "actions" and self.is_continuous):
                continue
            if column.shape != (len(self),):
                raise UsnError(
                    f"{name} has shape {column.shape}, but there are {len(self)} observations."
                )
            if column.dtype.kind not in kinds:
                raise UsnError(f"{name} must be {meaning}; got {column.dtype}.")
        if self.action_names is not None and len(self.action_names) != self.n_actions:
            raise UsnError(
                f"there are {len(self.action_names)} action names for {self.n_actions} actions."
            )

    def _check_values(self) -> None:
        if self.observations.dtype.kind not in "iuf":
            raise UsnError(f"observations must be numbers; got {self.observations.dtype}.")
        if self.is_continuous:
            _check_finite(self.actions, "action")
        else:
            self._check_labels()
        if self.observations.dtype.kind == "f":
            _check_finite(self.observations, "observation")

    def _check_labels(self) -> None:
        if self.n_actions < 2:
            raise UsnError(f"a task needs at least 2 actions; got {self.n_actions}.")
        outside = np.flatnonzero((self.actions < 0) | (self.actions >= self.n_actions))
        if outside.size:
            raise UsnError(
                f"row {outside[0]} has action {self.actions[outside[0]]}, "
                f"outside 0 to {self.n_actions - 1}."
            )

    def _check_episodes(self) -> None:
        is_early = self.terminated | self.truncated
        is_early[self.last_rows] = False
        if is_early.any():
            raise UsnError(
                f"row {is_early.argmax()} has an end flag but is not its episode's last step."
            )
        n_episodes = self.n_episodes
        for episode, observation in self.final_observations.items():
            if not 0 <= episode < n_episodes:
                raise UsnError(f"there is a final observation for episode {episode} but no steps.")
            if observation.shape != self.observation_shape or not np.isfinite(observation).all():
                raise UsnError(
                    f"episode {episode}'s final observation must be finite and of shape "
                    f"{self.observation_shape}; got shape {observation.shape}."
                )


def _check_finite(values: np.ndarray, noun: str) -> None:
    for rows in row_blocks(values.shape):
        if not (is_finite := np.isfinite(values[rows])).all():
            row = rows.start + is_finite.reshape(len(is_finite), -1).all(axis=1).argmin()
            raise UsnError(f"row {row} has a NaN or infinite {noun}.")
