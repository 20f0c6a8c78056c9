"""Fitting the model and explaining the labels in turn, each with the help of the other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from usn.audit.alignment import Alignment
from usn.audit.calibration import MOST_SLIPS, calibrate
from usn.audit.checks import holds_nothing_to_learn
from usn.audit.detectors import lag, stuck
from usn.audit.evidence import Evidence
from usn.audit.examples import NO_LABEL, Examples
from usn.audit.fitting import Effort, FoldModels, Guidance, fit_folds
from usn.audit.folds import split_into_folds
from usn.audit.gaps import Gaps, find_gaps
from usn.audit.shifts import find_shift
from usn.audit.subject import Subject
from usn.audit.weighing import likeliest, weigh
from usn.runtime.seeds import random_stream

ROUGH_EFFORT = Effort(folds=2, updates=500, fits_labeller=False)
MOST_ROUGH_ROUNDS = 10
# The share of labels that a round may still move for the explanation to count as settled.
SETTLED = 0.025
MOSTLY_LAGGING = 0.5
LEAST_PROGRESS = 0.01  # As a share of the score.
RIVAL_FROM, RIVAL_FROM_FLAT, RIVAL_FROM_STALENESS = 0.07, 0.02, 0.15
# A model's own errors include many near misses, so flat denials alone are not those.
FLAT_SHARE = 0.85
STRICT_PERSISTENCE = 20.0
# An explanation that discards more of the labels leaves too little to have been learned from.
FEWEST_LABELS_LEFT = 0.25


@dataclass(frozen=True, eq=False)
class Explanation:
    """What a fitted model makes of a file: the faults of its spans and episodes.

    Attributes:
        choices: (N,) the action that each transition suggests alone.
    """

    alignment: Alignment
    gaps: Gaps
    evidence: Evidence
    choices: np.ndarray

    def without_doubtful_lags(self) -> "Explanation":
        lags = lag.beyond_doubt(self.evidence, self.alignment)
        return replace(self, alignment=replace(self.alignment, lags=lags))


def first_guess(subject: Subject) -> Alignment:
    return Alignment.with_lag(subject.labels, subject.timeline, subject.likely_shift)


def explain_roughly(subject: Subject, seed: int) -> Explanation:
    """From small fits that see no label as an input, so that they believe no stuck span."""
    found = _settle(subject, None, seed)
    if rows := _shift_left_over(subject, found.alignment, seed):
        lags = (found.alignment.lags + rows).clip(-lag.LONGEST_LAG, lag.LONGEST_LAG)
        start = replace(found, alignment=replace(found.alignment, lags=lags))
        found = _settle(subject, start, seed)
    return found


def _settle(subject: Subject, start: Explanation | None, seed: int) -> Explanation:
    unguided = Guidance(subject.examples(subject.labels)[:0])
    alignment = first_guess(subject) if start is None else start.alignment
    examples = lessons(subject, start)
    for _ in range(MOST_ROUGH_ROUNDS):
        models = fit(subject, examples, unguided, ROUGH_EFFORT, seed)
        found = explain(subject, models, alignment, seed)
        # A window can absorb a small lag, which would then spread from round to round.
        found = found.without_doubtful_lags() if subject.uses_window else found
        has_improved = found.alignment.score > alignment.score * (1 - LEAST_PROGRESS)
        before, alignment, examples = examples, found.alignment, lessons(subject, found)
        moved = ((examples.actions != before.actions) & ~found.gaps.is_gap).mean()
        if moved < SETTLED or not has_improved:
            break
    return found.without_doubtful_lags()


def _shift_left_over(subject: Subject, found: Alignment, seed: int) -> int:
    """How many rows after their effects the realigned labels still stand.

    With few labels in step, the model can settle on a neighbouring action: the next state gives
    an expert's next action away. The linear test looks past the policy, and so can tell.
    """
    if subject.uses_window or (found.lags != 0).mean() <= MOSTLY_LAGGING:
        return 0
    is_usable = subject.is_usable & (found.labels != NO_LABEL)
    stream = random_stream(seed, "audit", "shift")
    return find_shift(
        subject.features, subject.state_size, found.labels, is_usable, subject.timeline, stream
    ).rows


def lessons(subject: Subject, found: Explanation | None) -> Examples:
    """Each row with its aligned label, or with NO_LABEL if it should not be learned from."""
    alignment = first_guess(subject) if found is None else found.alignment
    is_usable = subject.is_usable if found is None else subject.is_usable & ~found.gaps.is_gap
    # A few stuck spans do little harm, and one that the model has misjudged must still teach it.
    aligned = alignment.labels if alignment.is_often_stuck else alignment.unstuck_labels
    previous = subject.timeline.later(alignment.labels, -1, NO_LABEL)
    return Examples(subject.features, np.where(is_usable, aligned, NO_LABEL), previous)


def fit(
    subject: Subject, examples: Examples, guidance: Guidance, effort: Effort, seed: int
) -> FoldModels:
    folds, _ = split_into_folds(subject.demonstrations.episodes, effort.folds)
    is_labelled = examples.actions != NO_LABEL
    if len(np.unique(folds[is_labelled])) < 2:
        # One member would have nothing to learn from, so the labelled rows are cut into blocks.
        folds = (np.cumsum(is_labelled) - 1).clip(min=0) * effort.folds // is_labelled.sum()
    return fit_folds(
        examples,
        folds,
        guidance,
        state_size=subject.state_size,
        n_actions=subject.n_actions,
        effort=effort,
        seed=seed,
    )


def explain(subject: Subject, models: FoldModels, before: Alignment, seed: int) -> Explanation:
    stream = random_stream(seed, "audit", "explaining")
    logits = models.logits(subject.examples(before.labels))
    choices = logits.argmax(axis=1)
    gaps = find_gaps(subject, choices, stream)
    is_shown = subject.is_usable & ~gaps.is_gap
    logits[~is_shown] = 0

    def calibrated(alignment: Alignment) -> Evidence:
        labels, timeline = alignment.labels, alignment.timeline
        mistakes = models.mistakes(subject.examples(labels))
        return calibrate(logits, gaps.surprises, labels, mistakes, timeline, stream)

    evidence = calibrated(before)
    unweighed = Explanation(before, gaps, evidence, choices)
    rows = np.flatnonzero(is_shown & (before.labels != NO_LABEL))
    if not subject.shows_effects or holds_nothing_to_learn(
        choices[rows], before.labels[rows], subject.n_actions
    ):
        return unweighed

    timeline = subject.timeline.cut_after(gaps.is_reset)
    found = weigh(evidence, before, timeline)
    # Calibration can blame a lag or a stuck span on stale labels or on the model, and so hide it.
    # Where it blames much on those, an explanation that takes the model at its word competes.
    excused = (choices != before.labels)[rows].mean() - evidence.scattered_rate
    denials = logits[rows].max(axis=1) - logits[rows, before.labels[rows]]
    flatly_excused = (denials > stuck.FLAT_DENIAL).mean() - evidence.scattered_rate
    if (
        excused > RIVAL_FROM
        or flatly_excused > max(RIVAL_FROM_FLAT, FLAT_SHARE * excused)
        or evidence.staleness > RIVAL_FROM_STALENESS
    ):
        sharp = special.softmax(logits, axis=1)
        strict = replace(evidence, probabilities=sharp, staleness=0, slips=MOST_SLIPS)
        strict = replace(
            strict.blurred(), persistence=min(evidence.persistence, STRICT_PERSISTENCE)
        )
        rival = likeliest(strict, replace(before, score=-np.inf), timeline)
        rival_evidence = calibrated(rival)
        if (rival := weigh(rival_evidence, rival, timeline)).score > found.score:
            evidence, found = rival_evidence, rival
    if (found.labels != NO_LABEL).mean() < FEWEST_LABELS_LEFT:
        return unweighed
    return Explanation(found, gaps, evidence, choices)
