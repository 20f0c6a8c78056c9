"""One attempt at a file's true actions, under one way of naming the effects."""

import math
from dataclasses import dataclass, replace

import numpy as np

from usn.audit import checks, findings, true_actions, trust
from usn.audit.detectors import lag, region
from usn.audit.evidence import Evidence
from usn.audit.examples import NO_LABEL
from usn.audit.explaining import Explanation, explain, explain_roughly, first_guess, fit, lessons
from usn.audit.fitting import Effort, FoldModels, Guidance
from usn.audit.subject import Subject
from usn.audit.uniform_rate import explains_better, guess_under_uniform_rate
from usn.runtime.seeds import random_stream

NOTABLE_STALENESS = 0.1
NEAR_ONE_HALF = 0.35


@dataclass(frozen=True, eq=False)
class Opinion:
    """The true actions as one model sees them, before trusted rows have their say.

    Attributes:
        probabilities: (N, K), of each row's true action; None if the labels cannot be judged.
        shared_lag: if not 0, why they cannot.
    """

    findings: list[str]
    probabilities: np.ndarray | None = None
    reliability: trust.Reliability = "poor"
    predictability: float | None = None
    explanation: Explanation | None = None
    wrong_region: region.Region | None = None
    shared_lag: int = 0


def form_opinion(
    subject: Subject, guidance: Guidance, assumes_uniform_rate: bool, effort: Effort, seed: int
) -> Opinion:
    notes: list[str] = []
    rough = wrong_region = None
    if guidance.start is None and not assumes_uniform_rate:
        subject, guidance = _silence_false_actions(subject, guidance, notes)
        if subject.shows_effects:
            rough = explain_roughly(subject, seed)
            if wrong_region := region.find(subject, rough.choices, random_stream(seed, "region")):
                subject = replace(subject, labels=wrong_region.labels)
                rough = explain_roughly(subject, seed)
    alignment = first_guess(subject) if rough is None else rough.alignment
    if shared_lag := lag.shared_by_all(alignment):
        return Opinion(notes, shared_lag=shared_lag)

    models = fit(subject, lessons(subject, rough), guidance, effort, seed)
    if assumes_uniform_rate:
        guidance, models = _rename_by_assumption(subject, guidance, models, effort, seed)
        is_renamed = guidance.start is not None
        notes.append(findings.NAMED_BY_ASSUMPTION if is_renamed else findings.TAKEN_AT_THEIR_WORD)
    found = explain(subject, models, alignment, seed).without_doubtful_lags()

    lookalikes, obstacle = _inspect(subject, found, seed) if guidance.start is None else ([], None)
    if obstacle:
        return Opinion([*notes, obstacle])
    if subject.encoder.are_effects:
        probabilities, more = true_actions.over_sequences(subject, models, found, seed)
    else:
        probabilities, more = true_actions.row_by_row(subject, models)
    names = subject.demonstrations.label_names
    for pair in lookalikes:
        true_actions.merge_lookalikes(probabilities, found.alignment.unstuck_labels, pair)
        more.append(findings.lookalikes(names[pair[0]], names[pair[1]]))

    is_guided = guidance.start is not None or len(guidance.known) > 0
    predictability = trust.predictability(found.evidence.probabilities[subject.rows])
    reliability, reasons = _grade(subject, found.evidence, predictability, is_guided)
    if assumes_uniform_rate or wrong_region:
        reliability = trust.worst(reliability, "limited")
    notes += more + reasons
    return Opinion(notes, probabilities, reliability, predictability, found, wrong_region)


def _inspect(
    subject: Subject, found: Explanation, seed: int
) -> tuple[list[tuple[int, int]], str | None]:
    """The pairs of actions that look alike, and the reason if no label can be judged."""
    rows = np.flatnonzero(subject.is_usable & (found.alignment.labels != NO_LABEL))
    labels, choices = found.alignment.labels[rows], found.choices[rows]
    if checks.holds_nothing_to_learn(choices, labels, subject.n_actions):
        return [], findings.NOTHING_TO_LEARN
    if not subject.shows_effects:
        return [], None
    aligned, stream = subject.examples(found.alignment.labels)[rows], random_stream(seed, "checks")
    pairs = checks.find_lookalikes(aligned, choices, subject.state_size, subject.n_actions, stream)
    are_all = pairs and len(pairs) == math.comb(len(np.unique(labels)), 2)
    return pairs, findings.NO_EFFECTS if are_all else None


def _grade(
    subject: Subject, evidence: Evidence, predictability: float, is_guided: bool
) -> tuple[trust.Reliability, list[str]]:
    reliability: trust.Reliability = "limited"
    reasons = []
    # On images many actions leave no trace, yet the rows that show one are worth repairing.
    if subject.encoder.are_effects:
        reliability = trust.by_predictability(predictability)
        if reliability != "good":
            reasons.append(findings.hard_to_predict(predictability, reliability == "poor"))
    if evidence.staleness > NOTABLE_STALENESS and reliability == "good":
        reasons.append(findings.lagging(evidence.staleness))
    is_near_half = not is_guided and evidence.scattered_rate > NEAR_ONE_HALF
    if is_near_half:
        reasons.append(findings.NEAR_ONE_HALF)
    if is_near_half or subject.uses_window or not subject.has_effects:
        reliability = trust.worst(reliability, "limited")
    return reliability, reasons


def _silence_false_actions(
    subject: Subject, guidance: Guidance, notes: list[str]
) -> tuple[Subject, Guidance]:
    recorded, encoder = subject.examples(subject.labels), subject.encoder
    # A trusted row proves that its action is real.
    false = [a for a in encoder.false_actions(recorded) if a not in guidance.known.actions]
    if false:
        notes.append(findings.false_actions([subject.demonstrations.label_names[a] for a in false]))
    return (
        replace(subject, features=encoder.without(recorded, false).features),
        replace(guidance, known=encoder.without(guidance.known, false)),
    )


def _rename_by_assumption(
    subject: Subject, guidance: Guidance, by_majority: FoldModels, effort: Effort, seed: int
) -> tuple[Guidance, FoldModels]:
    """A fit under a uniform noise rate, if it explains the labels better than the majority."""
    rows = subject.rows[subject.labels[subject.rows] != NO_LABEL]
    recorded = subject.examples(subject.labels.clip(min=0))
    start = guess_under_uniform_rate(recorded[rows], subject.state_size, subject.n_actions, seed)
    if start is not None:
        assumed = replace(guidance, start=start)
        models = fit(subject, lessons(subject, None), assumed, effort, seed)
        if explains_better(models, by_majority, recorded, rows):
            return assumed, models
    return guidance, by_majority
