"""A file as the audit reads it: its labels, and the features of its transitions."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from usn.audit import findings
from usn.audit.columns import columns_that_matter
from usn.audit.detectors import leak
from usn.audit.examples import NO_LABEL, Examples
from usn.audit.faults import Fault
from usn.audit.features import ALL, Features, VectorFeatures, over_window
from usn.audit.fitting import Effort
from usn.audit.folds import split_into_folds
from usn.audit.forward_model import are_flags
from usn.audit.image_features import ImageFeatures
from usn.audit.shifts import find_shift
from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.learners.data import Transitions
from usn.runtime.seeds import random_stream

FEWEST_ROWS = 30
# A window also shows the neighbours' actions, which blurs a lag. So it must be clearly needed.
WINDOW_ADVANTAGE = 1.5


@dataclass(frozen=True)
class Timing:
    """What the user knows of the whole file.

    Attributes:
        shift: the logger wrote each label this many rows late, so the column is moved back.
        latency: an action shows this many rows after it is taken, and its label is in place.
    """

    shift: int = 0
    latency: int = 0

    def check_against(self, demonstrations: Demonstrations) -> None:
        longest = int(np.bincount(demonstrations.episodes).max())
        for name, rows in vars(self).items():
            if not isinstance(rows, Integral):
                raise UsnError(f"the {name} must be a whole number of rows; got {rows!r}.")
            if rows and not demonstrations.sequential:
                raise UsnError(f"a {name} needs consecutive steps, and these rows are unordered.")
            if abs(int(rows)) >= longest:
                raise UsnError(f"a {name} of {rows} rows exceeds the longest episode, {longest}.")
        if self.latency < 0:
            raise UsnError(
                f"the latency cannot be negative; got {self.latency}. A label that stands after "
                f"its effect is the logger's doing: give a shift of {-self.latency}."
            )


@dataclass(frozen=True, eq=False)
class Subject:
    """N rows, ready for the model.

    Attributes:
        labels: (N,) after the user's shift, with NO_LABEL where that leaves none.
        features: (N, F), of which the first `state_size` describe the state.
        is_usable: (N,) whether the features are whole: there is a next state, if any row has one.
        is_unexecuted: (N,) an episode's last step, after which the state is just what it was.
        has_effects: whether next states are known at all.
        likely_shift: how many rows after their transitions most labels seem to stand.
        leaks, findings: what was found in choosing the features.
    """

    demonstrations: Demonstrations
    labels: np.ndarray
    timeline: Timeline
    encoder: Features
    features: np.ndarray
    state_size: int
    is_usable: np.ndarray
    is_unexecuted: np.ndarray
    has_effects: bool
    timing: Timing
    likely_shift: int = 0
    leaks: tuple[Fault, ...] = ()
    findings: tuple[str, ...] = ()

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.is_usable)

    @property
    def n_actions(self) -> int:
        return self.demonstrations.n_actions

    @property
    def shows_effects(self) -> bool:
        """Whether the features are states and their changes, which can be compared between rows."""
        return self.has_effects and self.encoder.are_effects

    @property
    def has_only_leaks(self) -> bool:
        return len(self.leaks) == self.demonstrations.observation_size

    @property
    def uses_window(self) -> bool:
        return self.state_size > self.encoder.state_size

    @cached_property
    def smooth_columns(self) -> np.ndarray:
        """Those that are no flags. A flag changes at a moment that no smooth model can time."""
        return np.flatnonzero(~are_flags(self.features[:, : self.encoder.state_size]))

    def states_and_changes(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a forward model: the changes are of the smooth columns, and are not squashed."""
        changes = self.features[np.ix_(rows, self.state_size + self.smooth_columns)]
        return self.features[rows, : self.state_size], np.sinh(changes)

    def examples(self, labels: np.ndarray) -> Examples:
        return Examples(self.features, labels, self.timeline.later(labels, -1, NO_LABEL))


def has_next_states(demonstrations: Demonstrations) -> bool:
    inner = (len(demonstrations) - demonstrations.n_episodes) * demonstrations.sequential
    return inner + len(demonstrations.final_observations) >= FEWEST_ROWS


def read_subject(
    demonstrations: Demonstrations, timing: Timing, effort: Effort, allows_window: bool, seed: int
) -> Subject:
    """On images this takes minutes, so check every argument first."""
    timeline = Timeline((demonstrations.steps == 0) | (not demonstrations.sequential))
    transitions, has_effects = Transitions.of(demonstrations), has_next_states(demonstrations)
    recorded = demonstrations.actions.astype(np.int64)
    labels = timeline.later(recorded, timing.shift, NO_LABEL)
    stream = random_stream(seed, "audit", "subject")
    encoder: Features
    leaks: tuple[Fault, ...] = ()
    notes: list[str] = []
    if transitions.observation_space.is_image:
        if len(labels) < FEWEST_ROWS:
            raise UsnError(f"an audit of images needs {FEWEST_ROWS} rows; got {len(labels)}.")
        folds, _ = split_into_folds(demonstrations.episodes, effort.folds)
        shown = timeline.later(recorded, timing.shift - timing.latency, recorded)
        encoder = ImageFeatures(transitions, shown, folds, effort.updates, seed)
    else:
        states, space = np.asarray(transitions.observations), transitions.observation_space
        leaks = tuple(leak.find(states, space.feature_names, recorded, timeline, stream))
        shown = timeline.later(labels, -timing.latency, NO_LABEL)
        is_read = columns_that_matter(transitions, shown, stream)
        if not is_read.all():
            notes.append(findings.few_columns(int(is_read.sum()), len(is_read)))
        is_leak = np.isin(np.arange(len(is_read)), [fault.channel or 0 for fault in leaks])
        is_read = is_read & ~is_leak if (is_read & ~is_leak).any() else ~is_leak
        columns = ALL if is_read.all() or not is_read.any() else np.flatnonzero(is_read)
        encoder = VectorFeatures(transitions, has_effects, columns)

    features, is_usable = encoder.recorded(), np.asarray(transitions.has_next) | (not has_effects)
    is_unexecuted = _find_unexecuted(demonstrations, timeline)
    is_usable &= ~is_unexecuted
    if timing.latency:
        features = timeline.later(features, timing.latency, features)
        is_usable = timeline.later(is_usable, timing.latency, False)
    subject = Subject(
        demonstrations,
        labels,
        timeline,
        encoder,
        features,
        encoder.state_size,
        is_usable,
        is_unexecuted,
        has_effects,
        timing,
        leaks=leaks,
        findings=tuple(notes),
    )
    return _with_best_view(subject, allows_window, stream)


def _find_unexecuted(demonstrations: Demonstrations, timeline: Timeline) -> np.ndarray:
    """Some recorders close an episode with a row whose action is never sent."""
    is_unexecuted, last_rows = np.zeros(len(timeline), bool), demonstrations.last_rows
    if demonstrations.sequential:
        for episode, final in demonstrations.final_observations.items():
            row = last_rows[episode]
            is_unexecuted[row] = np.array_equal(final, demonstrations.observations[row])
    return is_unexecuted


def _with_best_view(subject: Subject, allows_window: bool, stream: np.random.Generator) -> Subject:
    """One step's change, or a window of states if the labels show far better in that."""
    if not subject.shows_effects:
        return subject
    labels, timeline, size = subject.labels, subject.timeline, subject.state_size
    is_usable = subject.is_usable
    in_step = find_shift(subject.features, size, labels, is_usable, timeline, stream)
    # Flags have no velocity, and their effects are too far from linear for this test to compare.
    if allows_window and len(subject.smooth_columns):
        features, is_whole = over_window(subject.features, is_usable, timeline)
        in_window = find_shift(features, 2 * size, labels, is_whole, timeline, stream)
        has_room = is_whole.sum() >= max(FEWEST_ROWS, len(subject.rows) // 2)
        if has_room and in_window.fit_in_step > WINDOW_ADVANTAGE * max(in_step.fit, 0):
            return replace(
                subject,
                features=features,
                state_size=2 * size,
                is_usable=is_whole,
                # The window shows the actions on either side as well.
                likely_shift=in_window.rows if abs(in_window.rows) > 1 else 0,
                findings=(*subject.findings, findings.INCOMPLETE_STATE),
            )
    return replace(subject, likely_shift=in_step.rows)
