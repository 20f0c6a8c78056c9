"""Actions that belong to other rows: late, early, or filled in from the state."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from usn.errors import UsnError
from usn.noise.channels import Channels
from usn.noise.choosing import choose_share
from usn.noise.episodes import ChannelKind, Target
from usn.noise.fields import EVERY_CHANNEL, MOST_ROWS, Channel, Continuous, Listed
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def _not_zero(rows: int) -> int:
    if rows == 0:
        raise ValueError("0 rows is no lag. Give a positive number for late, a negative for early.")
    return rows


RowsLate = Annotated[int, Field(ge=-MOST_ROWS, le=MOST_ROWS), AfterValidator(_not_zero)]


class Lag(ChannelKind):
    """A share `rate` of the episodes is late, each by one of `rows`. Negative is early."""

    takes = ("discrete", "continuous")
    needs_order = True
    kind: Literal["lag"] = "lag"
    channel: Continuous[Channel | None] = EVERY_CHANNEL
    rows: Annotated[tuple[RowsLate, ...], Listed, Field(min_length=1)] = (2, 3)

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        stream, count = random_stream(seed, "noise", self.kind), demonstrations.n_episodes
        delays = choose_share(count, rate, stream) * stream.choice(self.rows, count)
        return _delayed(demonstrations, delays[demonstrations.episodes])

    def rewrite(self, target: Target) -> np.ndarray:
        return _shifted(target.actions, target.draws.choice(self.rows))


class GrowingLag(ChannelKind):
    """In a share `rate` of the episodes, the lag grows evenly from 0 to `rows`."""

    takes = ("discrete", "continuous")
    needs_order = True
    kind: Literal["growing_lag"] = "growing_lag"
    channel: Continuous[Channel | None] = EVERY_CHANNEL
    rows: RowsLate = 6

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        stream, episodes = random_stream(seed, "noise", self.kind), demonstrations.episodes
        is_late = choose_share(demonstrations.n_episodes, rate, stream)
        last_steps = np.maximum(demonstrations.last_rows - demonstrations.first_rows, 1)
        delays = np.rint(self.rows * demonstrations.steps / last_steps[episodes]).astype(np.int64)
        return _delayed(demonstrations, delays * is_late[episodes])

    def rewrite(self, target: Target) -> np.ndarray:
        delays = np.rint(np.linspace(0, self.rows, len(target.actions))).astype(np.int64)
        return _shifted(target.actions, delays)


class Copy(ChannelKind):
    """Channels are overwritten by the state's matching columns, from `ahead` rows later."""

    kind: Literal["copy"] = "copy"
    channel: Channel | None = EVERY_CHANNEL
    ahead: Annotated[int, Field(ge=0, le=MOST_ROWS)] = 0

    def choose(
        self, channels: Channels, moves: np.ndarray, draws: np.random.Generator
    ) -> list[int]:
        matched = sorted(channels.columns)
        if not matched:
            raise UsnError(
                "copy noise needs state columns that hold the same quantity as the action, as "
                "joint positions do. No column here has a channel's name, or nearly its values."
            )
        if self.channel is None:
            return self.draw_channels(1, np.array(matched), moves, draws)
        if self.channel == EVERY_CHANNEL:
            return matched
        if (position := channels.position(self.channel, self.kind)) not in matched:
            raise UsnError(
                f"copy noise names channel {self.channel}, which no state column matches. "
                f"These channels have one: {matched}."
            )
        return [position]

    def rewrite(self, target: Target) -> np.ndarray:
        columns = [target.channels.columns[channel] for channel in target.chosen]
        states = target.demonstrations.observations[target.rows].reshape(len(target.actions), -1)
        return _shifted(states[:, columns], -self.ahead)


def _delayed(demonstrations: "Demonstrations", delays: np.ndarray) -> "Demonstrations":
    """Each row takes the label of `delays` rows ago, or else the nearest in its episode."""
    episodes = demonstrations.episodes
    bounds = demonstrations.first_rows[episodes], demonstrations.last_rows[episodes]
    sources = np.clip(np.arange(len(demonstrations)) - delays, *bounds)
    return replace(demonstrations, actions=demonstrations.actions[sources])


def _shifted(values: np.ndarray, delays: np.ndarray | int) -> np.ndarray:
    """Each row takes the values of `delays` rows ago, or else the nearest."""
    return values.take(np.arange(len(values)) - delays, axis=0, mode="clip")
