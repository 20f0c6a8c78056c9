"""The same motion in other numbers, as when two sets are merged. No action becomes wrong."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from usn.errors import UsnError
from usn.noise.channels import Channels
from usn.noise.checks import check_vectors
from usn.noise.episodes import EpisodeKind
from usn.noise.faulty import FaultyRecording
from usn.noise.fields import Channel
from usn.runtime.seeds import random_stream


class Restated(EpisodeKind):
    """It rewrites a `channel` together with the state's column that matches it.

    By default the seed picks one that moves and is no switch, with such a column if it can.
    """

    channel: Channel | None = None

    @property
    def spoils_labels(self) -> bool:
        return False

    def restated(
        self,
        recording: FaultyRecording,
        rows: np.ndarray,
        restate: Callable[[np.ndarray, np.ndarray], None],
    ) -> FaultyRecording:
        """`restate` changes the states and the actions of the (N,) masked `rows`, in place."""
        data = recording.demonstrations

        def new(states: np.ndarray, actions: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
            whole = [states.astype(np.float32), actions.copy()]
            restate(*(parts := (whole[0][rows], whole[1][rows])))
            whole[0][rows], whole[1][rows] = parts
            return whole

        states, actions = new(data.observations, data.actions, rows)
        finals = {
            episode: new(final[None], data.actions[:1], rows[data.last_rows[[episode]]])[0][0]
            for episode, final in data.final_observations.items()
        }
        noisy = replace(data, observations=states, actions=actions, final_observations=finals)
        truth = new(data.observations, recording.true_actions, rows)[1]
        return replace(recording.after(self.kind, noisy), true_actions=truth)

    def choose(self, channels: Channels, seed: int) -> int:
        if self.channel is not None:
            return channels.position(self.channel, self.kind)
        moves = channels.moves.mean(axis=0) * ~channels.is_switch
        if (is_matched := np.isin(range(len(moves)), list(channels.columns))).any():
            moves *= is_matched
        draws = random_stream(seed, "noise", self.kind, "channel")
        return int(draws.choice(np.flatnonzero(2 * moves >= moves.max())))


class Convention(Restated):
    """The touched episodes follow another convention.

    Attributes:
        how: every number is in `degrees`; one channel has its `zero` moved by `size` standard
            deviations, or has the other `direction`; or the matched channels are `deltas`.
    """

    kind: Literal["convention"] = "convention"
    how: Literal["degrees", "zero", "direction", "deltas"] = "degrees"
    size: float = 5.0

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        check_vectors(data := recording.demonstrations, self.kind)
        restate = partial(self._restate, self.choose(channels, seed), channels)
        return self.restated(recording, np.isin(data.episodes, episodes), restate)

    def _restate(
        self, channel: int, channels: Channels, states: np.ndarray, actions: np.ndarray
    ) -> None:
        if self.how != "degrees" and channel not in channels.columns:
            raise UsnError(
                f"a convention of {self.how} needs a state column that holds the same quantity as "
                "the channel. For the action alone, use offset or sign."
            )
        pair = _pair(states, actions, channel, channels)
        match self.how:
            case "degrees":
                states *= 180 / np.pi
                actions[:, ~channels.is_switch] *= 180 / np.pi
            case "zero":
                for values in pair:
                    values += self.size * channels.spread[channel]
            case "direction":
                for values in pair:
                    values[:] = channels.low[channel] + channels.high[channel] - values
            case "deltas":
                actions[:, list(channels.columns)] -= states[:, list(channels.columns.values())]


class Wrap(Restated):
    """Numbers leap in the touched episodes, while the robot does not.

    Attributes:
        how: as an `encoder`, the channel counts up to `turn` in every episode. It travels a
            quarter of that, and the touched ones are the share that reaches furthest, past the
            seam. As a `quaternion`, the four channels from `channel` on flip half-way through.
    """

    kind: Literal["wrap"] = "wrap"
    how: Literal["encoder", "quaternion"] = "encoder"
    turn: PositiveFloat = 4096.0

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        check_vectors(data := recording.demonstrations, self.kind)
        channel = self.choose(channels, seed)
        if self.how == "quaternion":
            if self.channel is None or channel + 4 > data.n_actions:
                raise UsnError("a quaternion's wrap needs the first of its four as `channel`.")

            def flip(states: np.ndarray, actions: np.ndarray) -> None:
                for part in range(channel, channel + 4):
                    for values in _pair(states, actions, part, channels):
                        values *= -1

            is_late = 2 * data.steps >= data.lengths[data.episodes]
            return self.restated(recording, is_late & np.isin(data.episodes, episodes), flip)
        if not len(episodes) or not channels.spread[channel]:
            return recording
        values = np.max(_pair(data.observations, data.actions, channel, channels), axis=0)
        furthest = np.maximum.reduceat(values, data.first_rows)
        seam = np.sort(furthest)[-len(episodes)] - channels.spread[channel] / 100
        travel = channels.high[channel] - channels.low[channel]

        def count(states: np.ndarray, actions: np.ndarray) -> None:
            for values in _pair(states, actions, channel, channels):
                values[:] = (values - seam) / (4 * travel) % 1 * self.turn

        counted = self.restated(recording, np.ones(len(data), bool), count)
        kinds = ((counted if far else recording).kinds[e] for e, far in enumerate(furthest >= seam))
        return replace(counted, kinds=tuple(kinds))


def _pair(
    states: np.ndarray, actions: np.ndarray, channel: int, channels: Channels
) -> list[np.ndarray]:
    """Views of the channel, and of its state's column if it has one."""
    column = channels.columns.get(channel)
    return [actions[:, channel], *([] if column is None else [states[:, column]])]
