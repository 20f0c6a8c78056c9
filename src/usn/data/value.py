"""Recorded episodes, held as flat arrays with one row per step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Self

import numpy as np

from usn.data.annotations import Annotations
from usn.data.checks import check_episodes, check_shapes, check_values
from usn.data.origin import Origin
from usn.data.splitting import HELD_OUT_SHARE, hold_out
from usn.errors import UsnError
from usn.runtime.blocks import row_blocks
from usn.spaces import ActionSpace, ObservationSpace
from usn.spaces.comparing import are_blank, by_row
from usn.spaces.frames import StateArray, Successors

# Stands for a space until the arrays have said what it is.
_PLAIN: Any = None
# With an entry for each step, where there is any.
_EXTRAS = ("source_rows", "timestamps", "missing_observations", "annotations", "demonstrators")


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
        has_blanks: a step may have no label: its action is then -1, or NaN in some channel.
        annotations: the labels that several annotators gave, which an audit weighs; or None.
        demonstrators: (N,) who took each step, as text; or None.
        missing_observations: a mask of the values that the source lacks and a neighbour's stands
            in for; or None. Such rows are neither written to a file nor learned from.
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
    missing_observations: np.ndarray | None = None
    origins: tuple[Origin, ...] = ()
    has_blanks: bool = False
    annotations: Annotations | None = None
    demonstrators: np.ndarray | None = None
    first_rows: np.ndarray = field(init=False)
    last_rows: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        check_shapes(self)
        check_values(self)
        self._find_bounds()
        check_episodes(self)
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
    def is_labelled(self) -> np.ndarray:
        """(N,) whether a step has its whole action."""
        if not self.has_blanks:
            return np.ones(len(self), bool)
        return ~by_row(are_blank(self.actions))

    @property
    def has_gap(self) -> np.ndarray:
        """(N,) whether a step lacks its action, or a value of its state."""
        lacks = self.missing_observations
        return ~self.is_labelled | (lacks is not None and lacks.any(axis=1))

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
        self.require_labels("`action_values`")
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

    def require_labels(self, subject: str) -> None:
        if self.has_blanks:
            raise UsnError(
                f"{subject} needs every step's action, and {(~self.is_labelled).sum():,} have "
                "none. Label them with `usn audit`, or leave them out with --split-at-missing."
            )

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
        return replace(
            self,
            **self.columns_at(rows),
            episodes=episodes,
            final_observations={
                new: self.final_observations[old]
                for new, old in enumerate(kept.tolist())
                if has_end[new] and old in self.final_observations
            },
            source_episodes=None if self.source_episodes is None else self.source_episodes[kept],
        )

    def columns_at(self, rows: np.ndarray) -> dict[str, Any]:
        """Those rows of each attribute that goes by step, but for `episodes`."""
        names = ["observations", "actions", "terminated", "truncated", "rewards", *_EXTRAS]
        return {name: values[rows] for name in names if (values := getattr(self, name)) is not None}

    def without_missing(self) -> Self:
        """Without the rows whose state holds a stand-in."""
        if self.missing_observations is None:
            return self
        return replace(self, missing_observations=None).without(by_row(self.missing_observations))

    def without(self, is_gap: np.ndarray) -> Self:
        """Without the marked rows. An episode ends at each gap."""
        is_first = (self.steps == 0) | np.diff(is_gap, prepend=False)
        parts, ids = np.cumsum(is_first) - 1, self.source_episodes
        finals = {int(parts[self.last_rows[e]]): own for e, own in self.final_observations.items()}
        return replace(
            self,
            episodes=parts,
            final_observations=finals,
            source_episodes=None if ids is None else ids[self.episodes[is_first]],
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
        settled["has_blanks"] = self.has_blanks and not self.is_labelled.all()
        shapes = {
            **dict.fromkeys(["source_rows", "timestamps", "demonstrators"], (len(self),)),
            "source_episodes": (self.n_episodes,),
            "missing_observations": self.observations.shape,
        }
        for name, shape in shapes.items():
            if np.shape(getattr(self, name)) != shape:
                settled[name] = None
        vars(self).update(settled)
