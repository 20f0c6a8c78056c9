"""Fitting the model and explaining the labels in turn, each with the help of the other."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from usn.audit.episode import LONGEST_LAG
from usn.audit.models.categorical import regimes
from usn.audit.models.categorical.alignment import Alignment
from usn.audit.models.categorical.calibration import MOST_SLIPS, Calibration, calibrate
from usn.audit.models.categorical.chain import Chain
from usn.audit.models.categorical.checks import beats_chance
from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.features import Features
from usn.audit.models.categorical.fitting import FoldModels, fit
from usn.audit.models.categorical.gaps import Gaps, find_gaps
from usn.audit.models.categorical.shifts import find_shift
from usn.audit.models.categorical.viterbi import costs_after, first_costs, likeliest
from usn.audit.sampling import NO_LABEL
from usn.runtime.seeds import random_stream

MOST_ROUGH_ROUNDS, MOST_STARTS, STAGES = 10, 3, 8
# The share of labels that a round may still move for the explanation to count as settled.
SETTLED = 0.025
# An explanation that discards more of the labels leaves too little to have been learned from.
FEWEST_LABELS_LEFT = 0.25


@dataclass(frozen=True, eq=False)
class Explanation:
    """What a fitted model makes of some rows: the faults of their spans and episodes.

    Attributes:
        logits: (N, K) out of fold; all 0 for a row whose transition says nothing.
        is_weighed: false if the labels were taken to be in step, and never stuck.
    """

    alignment: Alignment
    models: FoldModels
    gaps: Gaps
    logits: np.ndarray
    calibration: Calibration
    is_weighed: bool = False

    @cached_property
    def chain(self) -> Chain:
        return self.calibration(self.logits, self.gaps.surprises)

    @cached_property
    def choices(self) -> np.ndarray:
        """(N,) the action that each transition suggests alone."""
        return self.logits.argmax(axis=1)

    @cached_property
    def judged_rows(self) -> np.ndarray:
        return np.flatnonzero(self.logits.any(axis=1) & (self.alignment.labels != NO_LABEL))

    def weighed(self, like: Alignment) -> "Explanation":
        """With the likeliest alignment, where each fault is as common as in `like`."""
        timeline = self.alignment.timeline.cut_after(self.gaps.is_reset)
        labels = self.alignment.recorded
        found = likeliest(self.chain.blurred(), labels, timeline, costs_after(like))
        found = regimes.without_doubtful_spans(self.chain, regimes.without_brief_lags(found))
        return replace(self, alignment=found, is_weighed=True)

    def without_doubtful_lags(self) -> "Explanation":
        return replace(self, alignment=regimes.without_doubtful_lags(self.chain, self.alignment))


def first_guess(features: Features) -> Alignment:
    lags = np.full(len(features.labels), features.likely_shift)
    return Alignment(features.labels, features.timeline, lags, np.zeros(len(lags), bool))


def explain_roughly(features: Features, seed: int) -> Explanation | None:
    """From small fits that see no label as an input, so that they believe no stuck span.

    It is None if they cannot bring the labels into step.
    """
    found = None
    for _ in range(MOST_STARTS):
        found = _settle(features, found, seed)
        if not (left := _shifts_left_over(features, found.alignment, seed)).any():
            return found
        lags = (found.alignment.lags + left).clip(-LONGEST_LAG, LONGEST_LAG)
        found = replace(found, alignment=replace(found.alignment, lags=lags))
    return None


def _settle(features: Features, start: Explanation | None, seed: int) -> Explanation:
    alignment = first_guess(features) if start is None else start.alignment
    examples = training_set(features, start)
    for _ in range(MOST_ROUGH_ROUNDS):
        found = explain(features, fit(features, examples, None, seed), alignment, seed)
        # A window can absorb a small lag, which would then spread from round to round.
        found = found.without_doubtful_lags() if features.uses_window else found
        has_improved = found.alignment.score > alignment.score * (1 - SETTLED)
        before, alignment, examples = examples, found.alignment, training_set(features, found)
        moved = ((examples.actions != before.actions) & ~found.gaps.is_gap).mean()
        if moved < SETTLED or not has_improved:
            break
    return found.without_doubtful_lags()


def _shifts_left_over(features: Features, found: Alignment, seed: int) -> np.ndarray:
    """(N,) how many rows after their effects the realigned labels still stand.

    With few labels in step, the model can settle on a neighbouring action, since the next state
    gives an expert's next action away. It can do so at one stage of the episodes and not at
    another. The linear test looks past the policy, and so can tell.
    """
    if features.uses_window or 3 * np.count_nonzero(found.lags) <= len(found.lags):
        return np.zeros_like(found.lags)
    stream, steps = random_stream(seed, "audit", "shift"), features.recorded.steps
    stages = np.searchsorted(np.quantile(steps, np.arange(1, STAGES) / STAGES), steps)
    is_usable = features.is_usable & (found.labels != NO_LABEL)
    given = features.values, features.state_size, found.labels
    shifts = [
        find_shift(*given, is_usable & (stages == stage), features.timeline, stream, 2).rows
        for stage in range(STAGES)
    ]
    return np.array(shifts)[stages]


def training_set(features: Features, found: Explanation | None) -> Examples:
    """Each row with its aligned label, or with NO_LABEL if it should not be learned from."""
    alignment = first_guess(features) if found is None else found.alignment
    is_usable = features.is_usable if found is None else features.is_usable & ~found.gaps.is_gap
    # A few stuck spans or renamed episodes do little harm, and one that the model has misjudged
    # must still teach it.
    if len(alignment.permutations) <= 2:
        alignment = replace(alignment, permutations={})
    aligned = alignment.labels if alignment.is_often_stuck else alignment.unstuck_labels
    previous = features.timeline.later(alignment.labels, -1, NO_LABEL)
    return Examples(features.values, np.where(is_usable, aligned, NO_LABEL), previous)


def explain_like(
    known: Explanation, features: Features, models: FoldModels, seed: int
) -> Explanation:
    """Of rows that the model was not fitted on."""
    gaps, logits = _score(features, models, seed)
    found = Explanation(first_guess(features), models, gaps, logits, known.calibration)
    return found.weighed(known.alignment).without_doubtful_lags() if known.is_weighed else found


def _score(features: Features, models: FoldModels, seed: int) -> tuple[Gaps, np.ndarray]:
    logits = models.logits(features.examples(features.labels))
    gaps = find_gaps(features, logits.argmax(axis=1), random_stream(seed, "audit", "gaps"))
    logits[~features.is_usable | gaps.is_gap] = 0
    return gaps, logits


def explain(features: Features, models: FoldModels, before: Alignment, seed: int) -> Explanation:
    gaps, logits = _score(features, models, seed)
    stream = random_stream(seed, "audit", "explaining")

    def calibrated(alignment: Alignment) -> Explanation:
        labels, timeline = alignment.labels, alignment.timeline
        mistakes = models.mistakes(features.examples(labels))
        calibration = calibrate(logits, gaps.surprises, labels, mistakes, timeline, stream)
        return Explanation(alignment, models, gaps, logits, calibration)

    plain = calibrated(before)
    rows, chain = plain.judged_rows, plain.chain
    choices, labels = plain.choices[rows], before.labels[rows]
    if not features.shows_effects or not beats_chance(choices, labels, features.n_actions):
        return plain

    found = plain.weighed(before)
    # Calibration can blame a lag or a stuck span on stale labels or on the model, and so hide it.
    # Where it blames much on those, an explanation that takes the model at its word competes.
    denials = logits[rows].max(axis=1) - logits[rows, labels]
    excused = (denials > 0).mean() - chain.scattered_rate
    flatly = (denials > regimes.FLAT_DENIAL).mean() - chain.scattered_rate
    if excused > 3 * SETTLED or flatly > SETTLED:
        sharp = special.softmax(logits, axis=1)
        strict = replace(chain, probabilities=sharp, staleness=0, slips=MOST_SLIPS).blurred()
        start = likeliest(strict, before.recorded, found.alignment.timeline, first_costs(before))
        rival = calibrated(start).weighed(start)
        found = max(found, rival, key=lambda own: own.alignment.score)
    return plain if (found.alignment.labels != NO_LABEL).mean() < FEWEST_LABELS_LEFT else found
