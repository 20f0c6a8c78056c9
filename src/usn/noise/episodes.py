"""What the faults of continuous actions share: which episodes they touch, and which channels."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from usn.errors import UsnError
from usn.noise.base import Kind
from usn.noise.channels import Channels
from usn.noise.checks import check_vectors
from usn.noise.choosing import choose_block, choose_share
from usn.noise.faulty import FaultyRecording
from usn.noise.fields import EVERY_CHANNEL, Channel, Continuous
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


class EpisodeKind(Kind):
    """With continuous actions, it touches a share `rate` of the episodes.

    If it also `takes` discrete actions, they go to its `corrupt`.

    Attributes:
        consecutive: they are one block, as after a recalibration.
    """

    takes: ClassVar[tuple[str, ...]] = ("continuous",)
    consecutive: Continuous[bool] = False

    def add_to(self, recording: FaultyRecording, rate: float, seed: int) -> FaultyRecording:
        if not recording.demonstrations.is_continuous:
            return super().add_to(recording, rate, seed)
        choose = choose_block if self.consecutive else choose_share
        stream = random_stream(seed, "noise", self.kind)
        is_touched = choose(recording.demonstrations.n_episodes, rate, stream)
        channels = Channels(recording.demonstrations, recording.true_actions)
        return self.add_in(recording, np.flatnonzero(is_touched), channels, seed)

    @abstractmethod
    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        """The recording with this fault in these episodes. Every episode keeps its number."""


@dataclass(frozen=True)
class Target:
    """The part of one episode that a fault rewrites.

    Attributes:
        actions: (steps, chosen) as they stand.
        chosen: the positions of those channels.
        rows: the episode's, in `demonstrations`.
        draws: for a direction or a size. Under `shared`, every episode's gives the same numbers.
        places: for the rows that the fault falls on; each episode's is its own.
    """

    actions: np.ndarray
    chosen: list[int]
    channels: Channels
    demonstrations: "Demonstrations"
    rows: slice
    draws: np.random.Generator
    places: np.random.Generator

    @property
    def spread(self) -> np.ndarray:
        return self.channels.spread[self.chosen]


class ActionKind(EpisodeKind):
    """A fault that changes only actions, or only states.

    Each touched episode draws its own channel, direction and size, unless they are `shared`.

    Attributes:
        stream: with `state`, it is a sensor's fault: the state's columns stand for the channels.
    """

    shared: Continuous[bool] = False
    stream: Continuous[Literal["action", "state"]] = Field(
        "action", exclude_if=lambda own: own == "action"
    )

    @property
    def spoils_labels(self) -> bool:
        return self.stream == "action"

    @abstractmethod
    def choose(
        self, channels: Channels, moves: np.ndarray, draws: np.random.Generator
    ) -> list[int]:
        """The channels to rewrite. `moves` says in how many of the episodes each one moves."""

    @abstractmethod
    def rewrite(self, target: Target) -> np.ndarray:
        """(steps, chosen) as the logger writes them."""

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        data = recording.demonstrations
        if self.stream == "action":
            actions = self._rewritten(data, episodes, channels, seed)
            return recording.after(self.kind, replace(data, actions=actions))
        check_vectors(data, self.kind)
        readings = with_states_for_actions(data)
        states = self._rewritten(readings, episodes, Channels(readings, readings.actions), seed)
        return recording.after(self.kind, replace(data, observations=states))

    def _rewritten(
        self, data: "Demonstrations", episodes: np.ndarray, channels: Channels, seed: int
    ) -> np.ndarray:
        # Settings that the recording cannot meet are refused even if no episode is touched.
        self.choose(channels, channels.moves.sum(axis=0), random_stream(seed))
        actions, firsts, lasts = data.actions.copy(), data.first_rows, data.last_rows
        in_all = channels.moves[episodes].sum(axis=0)
        for episode in episodes.tolist():
            draws = random_stream(seed, "noise", self.kind, "shared" if self.shared else episode)
            places = random_stream(seed, "noise", self.kind, episode, "places")
            chosen = self.choose(
                channels, in_all if self.shared else channels.moves[episode], draws
            )
            rows = slice(firsts[episode], lasts[episode] + 1)
            given = actions[rows, chosen].astype(np.float64)
            target = Target(given, chosen, channels, data, rows, draws, places)
            actions[rows, chosen] = self.rewrite(target)
        return actions

    def draw_channels(
        self, count: int, allowed: np.ndarray, moves: np.ndarray, draws: np.random.Generator
    ) -> list[int]:
        """Some of the `allowed` positions at random, those that move before those that do not."""
        if len(allowed) < count:
            raise UsnError(
                f"{self.kind} noise needs {count} action channel{'s' * (count > 1)} whose values "
                f"vary, and the recording has {len(allowed)}."
            )
        shuffled = draws.permutation(allowed)
        is_still = moves[shuffled] <= moves[shuffled].max() / 2
        return shuffled[np.argsort(is_still, kind="stable")[:count]].tolist()


class ChannelKind(ActionKind):
    """`channel` is a position, a name or `all`. By default, one that moves is drawn."""

    channel: Continuous[Channel | None] = None

    def choose(
        self, channels: Channels, moves: np.ndarray, draws: np.random.Generator
    ) -> list[int]:
        if self.channel is None:
            return self.draw_channels(1, np.flatnonzero(channels.spread), moves, draws)
        if self.channel == EVERY_CHANNEL:
            return list(range(len(moves)))
        return [channels.position(self.channel, self.kind)]


def with_states_for_actions(data: "Demonstrations") -> "Demonstrations":
    states, names = data.observations.astype(np.float32), data.observation_space.feature_names
    return replace(data, actions=states, n_actions=len(names), action_names=tuple(names))
