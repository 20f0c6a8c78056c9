"""Faults in some rows of an episode."""

import numpy as np

from usn.config.noise import ScatteredSettings, StuckSettings, UnreachedSettings
from usn.noise.choosing import choose_length
from usn.noise.continuous.base import ChannelFault, Target


class Stuck(StuckSettings, ChannelFault):
    needs_order = True

    def rewrite(self, target: Target) -> np.ndarray:
        actions = target.actions.copy()
        length = choose_length(self.shortest, self.longest, len(actions) - 1, target.places)
        # A span is as likely as the distance that the command travels in it, since holding a
        # command that was not going to change is no fault.
        steps = np.abs(np.diff(actions, axis=0)) / np.where(target.spread, target.spread, 1)
        travelled = np.append(0, np.cumsum(steps.sum(axis=1)))
        weights = travelled[length:] - travelled[: len(travelled) - length]
        if weights.any():
            held = target.places.choice(len(weights), p=weights / weights.sum())
            actions[held + 1 : held + 1 + length] = actions[held]
        return actions


class Unreached(UnreachedSettings, ChannelFault):
    needs_order = True

    def rewrite(self, target: Target) -> np.ndarray:
        actions = target.actions.copy()
        length = choose_length(self.shortest, self.longest, len(actions), target.places)
        excess = self.size * np.sin(np.linspace(0, np.pi, length + 2)[1:-1])
        for channel, spread in zip(actions.T, target.spread, strict=True):
            direction = target.draws.choice([1, -1])
            extreme = np.argmax(direction * channel)
            start = np.clip(extreme - length // 2, 0, len(channel) - length)
            channel[start : start + length] += direction * spread * excess
        return actions


class Scattered(ScatteredSettings, ChannelFault):
    def rewrite(self, target: Target) -> np.ndarray:
        actions, stream = target.actions.copy(), target.places
        rows = stream.permutation(len(actions))[: max(1, round(self.share * len(actions)))]
        low, high = target.channels.low[target.chosen], target.channels.high[target.chosen]
        true, margin = actions[rows], self.size * target.spread
        # Evenly over the room below and above the true value; with no room, the further bound.
        below, above = np.maximum(true - margin - low, 0), np.maximum(high - true - margin, 0)
        place = stream.random(true.shape) * (below + above)
        wrong = np.where(place < below, low + place, high - (place - below))
        further = np.where(true - low > high - true, low, high)
        actions[rows] = np.where(below + above > 0, wrong, further)
        return actions
