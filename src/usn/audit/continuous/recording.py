"""Demonstrations as the audit of continuous actions reads them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from usn.audit.continuous.angles import find_periods, unwrap
from usn.audit.continuous.copies import Copy, find_copies
from usn.audit.continuous.couplings import Coupling, find_couplings, find_twins
from usn.audit.continuous.motion import Motion
from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations

MOST_STATE_COLUMNS = 64
STILL_WITHIN = 0.02  # Of a fast step.


@dataclass(frozen=True, eq=False)
class Recording:
    """N rows of C channels.

    Attributes:
        actions: (N, C) standardised by `centre` and `scale`, with angles unwrapped.
        periods: (C,) a full turn in the user's units, or 0 for a channel that does not wrap.
        motion: of the state columns that the model reads, which `columns` lists.
        couplings: by channel. Their columns count within `columns`.
        copies: the channels that equal a state column in some episodes.
    """

    demonstrations: Demonstrations
    timeline: Timeline
    actions: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    periods: np.ndarray
    motion: Motion
    columns: np.ndarray
    couplings: list[Coupling | None]
    copies: list[Copy]

    @classmethod
    def read(cls, recorded: Demonstrations, stream: np.random.Generator) -> Self:
        timeline = Timeline(recorded.steps == 0)
        periods = find_periods(recorded.actions, timeline)
        actions = unwrap(recorded.actions.astype(np.float64), periods, timeline)
        centre, scale = _centre_and_scale(actions)
        actions = ((actions - centre) / scale).astype(np.float32)
        copies = find_copies(recorded, timeline)
        columns = np.flatnonzero(np.ptp(np.asarray(recorded.states), axis=0) > 0)
        columns = columns[~np.isin(columns, [c.column for c in copies if c.is_everywhere])]
        motion = Motion.of(recorded, columns)
        couplings, relevance = find_couplings(motion, actions, timeline, stream)
        if len(columns) > MOST_STATE_COLUMNS:
            columns = np.sort(columns[np.argsort(-relevance)[:MOST_STATE_COLUMNS]])
            motion = Motion.of(recorded, columns)
            couplings, _ = find_couplings(motion, actions, timeline, stream)
        motion = motion.timed_for(actions)
        described = centre, scale, periods, motion, columns, couplings, copies
        return cls(recorded, timeline, actions, *described)

    @property
    def episodes(self) -> np.ndarray:
        return self.demonstrations.episodes

    @cached_property
    def moves(self) -> np.ndarray:
        """(C,) whether the channel ever changes."""
        return np.ptp(self.actions, axis=0) > 0

    @cached_property
    def twins(self) -> list[Coupling | None]:
        """By channel, the state column of the same quantity, if it commands a position."""
        own_units = self.actions * self.scale.astype(np.float32) + self.centre.astype(np.float32)
        return find_twins(self.motion, own_units, self.scale, self.couplings)

    @cached_property
    def is_still(self) -> np.ndarray:
        """(N, C) where the state column that follows a channel does not move in answer."""
        is_still, rows = np.zeros(self.actions.shape, bool), np.arange(len(self.actions))
        for channel, own in enumerate(self.couplings):
            if own := self.twins[channel] or own:
                before, after = (
                    self.motion.later(rows, own.lag + by, own.column) for by in (-1, 0)
                )
                steps = np.abs(after - before)
                is_still[:, channel] = steps <= STILL_WITHIN * np.quantile(steps[::7], 0.95)
        return is_still

    @cached_property
    def hold_rates(self) -> tuple[float, np.ndarray]:
        """How often the whole command is exactly that of the row before, and (C,) each channel."""
        is_held = np.diff(self.actions, axis=0) == 0
        return float(is_held.all(axis=1).mean()), is_held.mean(axis=0)

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, C) each channel's least and greatest value."""
        return np.stack([self.actions.min(axis=0), self.actions.max(axis=0)])

    @cached_property
    def reach(self) -> np.ndarray:
        """(C,) how many rows each channel takes to show."""
        return np.array([max(c.lag, 1) if c else 1 for c in self.couplings])

    @cached_property
    def rows_to_learn_from(self) -> np.ndarray:
        """Those whose episode goes on long enough for a usual channel to show, and is no copy."""
        after = self.motion.rows_after
        is_shown = after >= max(min(np.median(self.reach), np.median(after)), 1)
        copied = [copy.in_episodes for copy in self.copies if not copy.is_the_rule]
        if copied and (is_copied := np.any(copied, axis=0)).mean() < 0.6:
            is_shown &= ~is_copied[self.episodes]
        return np.flatnonzero(is_shown)

    @cached_property
    def names(self) -> list[str]:
        """What to call each channel in a message."""
        recorded = self.demonstrations
        if names := recorded.action_names or recorded.action_space.names:
            return [f"'{name}'" for name in names]
        return [f"channel {channel}" for channel in range(recorded.n_actions)]

    def state_name(self, column: int) -> str:
        """`column` counts within the whole observation."""
        return f"'{self.demonstrations.observation_space.feature_names[column]}'"

    def in_own_units(self, values: np.ndarray, channels: np.ndarray) -> np.ndarray:
        """Standardised values of those channels, as the user's file would hold them."""
        values = values * self.scale[channels] + self.centre[channels]
        for channel in np.flatnonzero(self.periods):
            period, is_own = self.periods[channel], channels == channel
            is_signed = (self.demonstrations.actions[:, channel] < 0).mean() > 0.02
            low = -period / 2 * is_signed
            values[is_own] = low + (values[is_own] - low) % period
        return values


def _centre_and_scale(actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation, but for a few wild values, such as a logger's -9999."""
    sample = actions[:: 1 + len(actions) // 50_000]
    low, high = np.quantile(sample, [0.002, 0.998], axis=0)
    bulk = np.where(high > low, sample.clip(2 * low - high, 2 * high - low), sample)
    scale = bulk.std(axis=0)
    return bulk.mean(axis=0), np.where(scale > 1e-9 * np.abs(bulk).max(axis=0), scale, 1)
