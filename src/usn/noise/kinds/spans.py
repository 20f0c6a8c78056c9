"""Input that is stuck, lost or out of reach for many rows on end."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from usn.noise.base import SpanKind
from usn.noise.checks import check_action
from usn.noise.choosing import choose_length, choose_spans
from usn.noise.episodes import ChannelKind, Target
from usn.noise.fields import Length
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


class Stuck(SpanKind, ChannelKind):
    """Each span holds the label of the row before it."""

    takes = ("discrete", "continuous")
    needs_order = True
    kind: Literal["stuck"] = "stuck"

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        stream, count = random_stream(seed, "noise", self.kind), len(demonstrations)
        in_span = choose_spans(count, rate, self.shortest, self.longest, stream)
        in_span[demonstrations.first_rows] = False  # No label is carried into the next episode.
        held_row = np.maximum.accumulate(np.where(in_span, 0, np.arange(count)))
        return replace(demonstrations, actions=demonstrations.actions[held_row])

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


class LostInput(SpanKind):
    """Each span is logged as `action`."""

    needs_order = True
    kind: Literal["lost_input"] = "lost_input"
    action: NonNegativeInt = 0

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        check_action(demonstrations, self.action, self.kind)
        stream = random_stream(seed, "noise", self.kind)
        in_span = choose_spans(len(demonstrations), rate, self.shortest, self.longest, stream)
        labels = np.where(in_span, self.action, demonstrations.actions.astype(np.int64))
        return replace(demonstrations, actions=labels)


class Unreached(SpanKind, ChannelKind):
    """Around a channel's extreme, the command goes up to `size` standard deviations further."""

    takes = ("continuous",)
    needs_order = True
    kind: Literal["unreached"] = "unreached"
    longest: Length = 60
    size: PositiveFloat = 1.0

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
