"""Steps as the label model reads them. How to read them is chosen once, on the sample."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from gymnasium import spaces
from scipy import stats

from usn.audit.batches import Batch
from usn.audit.models.categorical import findings
from usn.audit.models.categorical.encoders import ALL, Encoder, VectorEncoder, over_window
from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.forward_model import are_flags
from usn.audit.models.categorical.readers import ReaderEncoder
from usn.audit.models.categorical.shifts import Shift, find_shift
from usn.audit.models.copies import Copy, copies_of_labels
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL, STRETCHES, at_most, commonest
from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.learners.data import Transitions
from usn.runtime.seeds import random_stream

# A window also shows the neighbours' actions, which blurs a lag. So it must be clearly needed.
WINDOW_ADVANTAGE = 1.5
MOST_COLUMNS_UNASKED = 32


@dataclass(frozen=True, eq=False)
class Features:
    """N rows, ready for the model.

    Attributes:
        labels: (N,) with NO_LABEL where there is none.
        values: (N, F), of which the first `state_size` describe the state.
        is_usable: (N,) whether the values are whole: there is a next state, if any row has one.
        is_unexecuted: (N,) an episode's last step, after which the state is just what it was.
        has_effects: whether next states are known at all.
        likely_shift: how many rows after their transitions most labels seem to stand.
        with_false_actions: the values before any was taken out of them.
    """

    recorded: Demonstrations
    labels: np.ndarray
    timeline: Timeline
    encoder: Encoder
    values: np.ndarray
    state_size: int
    is_usable: np.ndarray
    is_unexecuted: np.ndarray
    has_effects: bool
    likely_shift: int = 0
    with_false_actions: np.ndarray | None = None

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.is_usable)

    @property
    def n_actions(self) -> int:
        return self.recorded.n_actions

    @property
    def shows_effects(self) -> bool:
        """Whether the values are states and their changes, which can be compared between rows."""
        return self.has_effects and self.encoder.are_effects

    @property
    def uses_window(self) -> bool:
        return self.state_size > self.encoder.state_size

    @cached_property
    def smooth_columns(self) -> np.ndarray:
        """Those that are no flags. A flag changes at a moment that no smooth model can time."""
        return np.flatnonzero(~are_flags(self.values[:, : self.encoder.state_size]))

    def states_and_changes(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a forward model: the changes are of the smooth columns, and are not squashed."""
        changes = self.values[np.ix_(rows, self.state_size + self.smooth_columns)]
        return self.values[rows, : self.state_size], np.sinh(changes)

    def examples(self, labels: np.ndarray) -> Examples:
        return Examples(self.values, labels, self.timeline.later(labels, -1, NO_LABEL))

    @property
    def as_read(self) -> Examples:
        values = self.values if self.with_false_actions is None else self.with_false_actions
        return Examples.unordered(values, self.labels)

    def in_window(self) -> "Features":
        values, is_whole = over_window(self.values, self.is_usable, self.timeline)
        return replace(self, values=values, state_size=2 * self.state_size, is_usable=is_whole)

    def without(self, false_actions: list[int]) -> "Features":
        examples = self.encoder.without(self.examples(self.labels), false_actions)
        return replace(self, values=examples.features, with_false_actions=self.values)


def has_next_states(recorded: Demonstrations) -> bool:
    inner = (len(recorded) - recorded.n_episodes) * recorded.sequential
    return inner + len(recorded.final_observations) >= FEWEST_ROWS


class Reader:
    """On images this takes minutes to make, so check every argument first.

    Attributes:
        sample: the features of the batch that it was made on.
        leaks: the columns that copy the label, which it sets aside.
    """

    def __init__(self, sample: Batch, latency: int, allows_window: bool, seed: int) -> None:
        recorded, stream = sample.recorded, random_stream(seed, "audit", "features")
        self._latency, self._has_effects = latency, has_next_states(recorded)
        self.leaks, self.findings = list[Copy](), list[str]()
        labels = np.where(sample.is_labelled, recorded.actions.astype(np.int64), NO_LABEL)
        shown = sample.timeline.later(labels, -latency, labels)
        self._encoder: Encoder
        if not recorded.observation_space.is_raw:
            self.leaks = copies_of_labels(np.asarray(recorded.states), labels, sample.timeline)
            self._encoder = self._for_vectors(Transitions.of(recorded), shown, stream)
        elif len(labels) < FEWEST_ROWS:
            raise UsnError(
                f"an audit of images or RAM needs {FEWEST_ROWS} rows; got {len(labels)}."
            )
        else:
            self._encoder = ReaderEncoder(recorded, shown, seed)
        self.sample = self._best_view(self._step_by_step(sample), allows_window, stream)

    def read(self, batch: Batch) -> Features:
        features = replace(self._step_by_step(batch), likely_shift=self.sample.likely_shift)
        return features.in_window() if self.sample.uses_window else features

    def _for_vectors(
        self, transitions: Transitions, labels: np.ndarray, stream: np.random.Generator
    ) -> VectorEncoder:
        is_read = columns_that_matter(transitions, labels, stream)
        if not is_read.all():
            self.findings.append(findings.few_columns(int(is_read.sum()), len(is_read)))
        is_leak = np.isin(np.arange(len(is_read)), [leak.column for leak in self.leaks])
        is_read = is_read & ~is_leak if (is_read & ~is_leak).any() else ~is_leak
        columns = ALL if is_read.all() or not is_read.any() else np.flatnonzero(is_read)
        return VectorEncoder(transitions, self._has_effects, columns)

    def _step_by_step(self, batch: Batch) -> Features:
        recorded, timeline, encoder = batch.recorded, batch.timeline, self._encoder
        values, is_unexecuted = encoder.encode(recorded), _find_unexecuted(recorded)
        is_usable = (recorded.next_states()[1] | (not self._has_effects)) & ~is_unexecuted
        if self._latency:
            values = timeline.later(values, self._latency, values)
            is_usable = timeline.later(is_usable, self._latency, False)
        labels = np.where(batch.is_labelled, recorded.actions.astype(np.int64), NO_LABEL)
        described = encoder, values, encoder.state_size, is_usable, is_unexecuted
        return Features(recorded, labels, timeline, *described, self._has_effects)

    def _best_view(
        self, features: Features, allows_window: bool, stream: np.random.Generator
    ) -> Features:
        """One step's change, or a window of states if the labels show far better in that."""
        has_label = features.labels != NO_LABEL
        if not features.shows_effects or not has_label.any():
            return features

        def shift_in(own: Features) -> Shift:
            given = own.values, own.state_size, own.labels, own.is_usable & has_label
            return find_shift(*given, own.timeline, stream)

        in_step = shift_in(features)
        # Flags have no velocity, and their effects are too far from linear for this test.
        if allows_window and len(features.smooth_columns):
            in_window = shift_in(wider := features.in_window())
            has_room = len(wider.rows) >= max(FEWEST_ROWS, len(features.rows) // 2)
            if has_room and in_window.fit_in_step > WINDOW_ADVANTAGE * max(in_step.fit, 0):
                self.findings.append(findings.INCOMPLETE_STATE)
                # The window shows the actions on either side as well.
                return replace(wider, likely_shift=in_window.rows * (abs(in_window.rows) > 1))
        return replace(features, likely_shift=in_step.rows)


def _find_unexecuted(recorded: Demonstrations) -> np.ndarray:
    """Some recorders close an episode with a row whose action is never sent."""
    is_unexecuted, last_rows = np.zeros(len(recorded), bool), recorded.last_rows
    if recorded.sequential:
        for episode, final in recorded.final_observations.items():
            row = last_rows[episode]
            is_unexecuted[row] = np.array_equal(final, recorded.observations[row])
    return is_unexecuted


def columns_that_matter(
    transitions: Transitions, labels: np.ndarray, stream: np.random.Generator
) -> np.ndarray:
    """(columns,) bool: those whose value or change goes with the labels, if they are few."""
    states = np.asarray(transitions.observations)
    everything = np.ones(states.shape[1], bool)
    if len(everything) <= MOST_COLUMNS_UNASKED or (labels != NO_LABEL).sum() < 2 * STRETCHES:
        return everything
    rows = at_most(np.flatnonzero(labels != NO_LABEL), stream)
    views = [states[rows].astype(np.float32)]
    if transitions.next_observations is not None:
        views.append(np.asarray(transitions.next_observations)[rows] - views[0])
    one_hot = 1.0 * (labels[rows, None] == commonest(labels))
    scores = np.vstack([_t_scores(view, one_hot - one_hot.mean(axis=0)) for view in views])
    # A column too many does little harm, so the odds that an unrelated one passes are even.
    threshold = stats.t.isf(0.5 / 2 / scores.size, min(STRETCHES, len(rows)) - 1)
    matters = (np.abs(scores) > threshold).any(axis=0)
    # A choice among many is spread over flags, each too rare to prove itself.
    leaves = [leaf for _, leaf in transitions.observation_space.leaves]
    is_choice = [isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete) for leaf in leaves]
    matters |= np.repeat(is_choice, [spaces.flatdim(leaf) for leaf in leaves])
    # If most columns are related to the labels, the others may matter too.
    return matters if 0 < 2 * matters.sum() <= len(matters) else everything


def _t_scores(values: np.ndarray, centred_labels: np.ndarray) -> np.ndarray:
    """(labels, columns), of covariances with ranks. Neighbouring rows are alike, so the error is
    taken over long stretches of them."""
    ranks = stats.rankdata(values, axis=0) - (len(values) + 1) / 2
    stretches = np.array_split(np.arange(len(values)), min(STRETCHES, len(values)))
    products = np.stack([centred_labels[rows].T @ ranks[rows] for rows in stretches])
    return products.mean(axis=0) / (stats.sem(products) + 1e-9)
