"""Faults that last a whole episode: calibration, wiring and alignment."""

import numpy as np

from usn.config import noise as settings
from usn.errors import UsnError
from usn.noise.continuous.base import ActionFault, ChannelFault, Target
from usn.noise.continuous.channels import Channels


class Offset(settings.OffsetSettings, ChannelFault):
    def rewrite(self, target: Target) -> np.ndarray:
        signs = {"up": [1], "down": [-1], None: [1, -1]}[self.direction]
        drawn = target.draws.choice(signs, len(target.chosen))
        return target.actions + drawn * self.size * target.spread


class Gain(settings.GainSettings, ChannelFault):
    def rewrite(self, target: Target) -> np.ndarray:
        return _scaled(target, self.size, self.about)


class Sign(settings.SignSettings, ChannelFault):
    def rewrite(self, target: Target) -> np.ndarray:
        return _scaled(target, -1, self.about)


def _scaled(target: Target, factor: float, about: str) -> np.ndarray:
    centre = target.channels.mean[target.chosen] if about == "mean" else 0
    return centre + factor * (target.actions - centre)


class Swapped(settings.SwappedSettings, ActionFault):
    def choose(
        self, channels: Channels, moves: np.ndarray, draws: np.random.Generator
    ) -> list[int]:
        if self.channels is None:
            return self.draw_channels(2, np.flatnonzero(channels.spread), moves, draws)
        first, second = (channels.position(channel, self.kind) for channel in self.channels)
        if first == second:
            raise UsnError(f"swapped noise names channel {first} twice.")
        return [first, second]

    def rewrite(self, target: Target) -> np.ndarray:
        return target.actions[:, ::-1]


class Lag(settings.LagSettings, ChannelFault):
    needs_order = True

    def rewrite(self, target: Target) -> np.ndarray:
        return _delayed(target.actions, target.draws.choice(self.rows))


class GrowingLag(settings.GrowingLagSettings, ChannelFault):
    needs_order = True

    def rewrite(self, target: Target) -> np.ndarray:
        delays = np.rint(np.linspace(0, self.rows, len(target.actions))).astype(np.int64)
        return _delayed(target.actions, delays)


def _delayed(values: np.ndarray, delays: np.ndarray | int) -> np.ndarray:
    """Each row takes the values of `delays` rows ago, or else the nearest."""
    return values.take(np.arange(len(values)) - delays, axis=0, mode="clip")


class Copy(settings.CopySettings, ChannelFault):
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
        if self.channel == settings.EVERY_CHANNEL:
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
        return _delayed(states[:, columns], -self.ahead)
