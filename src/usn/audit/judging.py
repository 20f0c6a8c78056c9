"""The method from start to finish. The audit and the repair differ only in their effort."""

from dataclasses import dataclass, replace

import numpy as np

from usn.audit import checks, findings, trust
from usn.audit.examples import NO_LABEL
from usn.audit.extras import Extras
from usn.audit.faults import Fault
from usn.audit.fitting import FEWEST_TO_LEARN_FROM, Effort, Guidance
from usn.audit.folds import split_into_folds
from usn.audit.listing import list_faults
from usn.audit.opinion import Opinion, form_opinion
from usn.audit.outcome import Outcome
from usn.audit.subject import FEWEST_ROWS, Subject
from usn.runtime.seeds import random_stream


@dataclass(frozen=True, eq=False)
class Verdict:
    """All that an audit concludes.

    Attributes:
        probabilities: (N, K), of each row's true action. Where nothing was judged, its label has 1.
        faults: those of the whole file first. No two of the others change the same row.
    """

    probabilities: np.ndarray
    faults: list[Fault]
    findings: list[str]
    reliability: trust.Reliability
    predictability: float | None
    noise: trust.Estimate


def judge(subject: Subject, extras: Extras, effort: Effort, seed: int) -> Verdict:
    recorded = subject.demonstrations.actions.astype(np.int64)
    trusted, answers = extras.trusted_rows, extras.trusted_actions
    is_sample = ~np.isin(trusted, extras.corrections)
    sample, sampled = trusted[is_sample], answers[is_sample]
    opinion = _best_opinion(subject, extras, effort, seed)
    notes = [*_notes_on_the_data(subject, effort), *opinion.findings]

    probabilities, reliability = opinion.probabilities, opinion.reliability
    labels = np.where(subject.labels == NO_LABEL, recorded, subject.labels)
    if probabilities is None:
        probabilities = np.zeros((len(labels), subject.n_actions), np.float32)
        probabilities[np.arange(len(labels)), labels] = 1
    elif (by_trusted := trust.by_trusted_rows(probabilities[sample], sampled)) != "good":
        misses = int((probabilities[sample].argmax(axis=1) != sampled).sum())
        notes.append(findings.contradicted(misses, len(sample), by_trusted == "poor"))
        reliability = trust.worst(reliability, by_trusted)

    suspicion = 1 - probabilities[np.arange(len(recorded)), recorded]
    is_wrong = recorded[trusted] != answers
    noise = trust.estimate_noise(suspicion, sample, is_wrong[is_sample])
    if len(trusted):
        notes.append(findings.trusted_disagree(int(is_wrong.sum()), len(trusted)))
    if opinion.probabilities is None or (reliability == "poor" and not len(sample)):
        noise = noise._replace(rate=np.nan)

    probabilities[trusted] = 0
    probabilities[trusted, answers] = 1
    suggested = probabilities.argmax(axis=1)
    if opinion.probabilities is not None and checks.looks_random(
        subject, suggested, random_stream(seed, "audit", "actor")
    ):
        notes.append(findings.RANDOM_ACTOR)
    if opinion.shared_lag:
        given = subject.timing.shift - subject.timing.latency
        notes.append(findings.out_of_step(opinion.shared_lag, given))

    if reliability != "poor":
        labels = np.where(subject.labels == NO_LABEL, suggested, labels)
    outcome = Outcome(labels, probabilities, subject.demonstrations.label_names)
    faults = list_faults(subject, opinion, outcome, trusted, reliability != "poor")
    return Verdict(probabilities, faults, notes, reliability, opinion.predictability, noise)


def _best_opinion(subject: Subject, extras: Extras, effort: Effort, seed: int) -> Opinion:
    """The labels name the actions, unless a probe does, or trusted rows show that they cannot."""
    if (count := int((subject.labels[subject.rows] != NO_LABEL).sum())) < FEWEST_ROWS:
        return Opinion([findings.too_few_rows(count, FEWEST_ROWS)])
    if subject.has_only_leaks:
        return Opinion([findings.ONLY_LEAKS])
    trusted, rows = extras.trusted(subject)
    known = trusted + extras.probed(subject, seed)

    def by_known_actions(*notes: str) -> Opinion:
        opinion = form_opinion(subject, Guidance(known, rows, start=known), False, effort, seed)
        names = subject.demonstrations.label_names
        missing = [names[a] for a in np.setdiff1d(subject.demonstrations.actions, known.actions)]
        notes += (findings.unnamed(missing),) if missing and not extras.probe_steps else ()
        return replace(opinion, findings=[*notes, *opinion.findings])

    is_right = subject.labels[rows] == trusted.actions
    if extras.probe_steps or (extras.are_representative and trust.are_mostly_wrong(is_right)):
        return by_known_actions()
    guidance = Guidance(known, rows)
    opinion = form_opinion(subject, guidance, extras.assume_uniform_rate, effort, seed)
    shows_all = np.isin(subject.demonstrations.actions, known.actions).all()
    if _is_misled(opinion, subject, extras) and (shows_all or len(known) >= FEWEST_TO_LEARN_FROM):
        taught = by_known_actions(findings.TAUGHT)
        if taught.probabilities is not None and not _is_misled(taught, subject, extras):
            return replace(taught, reliability=trust.worst(taught.reliability, "limited"))
    return opinion


def _is_misled(opinion: Opinion, subject: Subject, extras: Extras) -> bool:
    """Whether trusted rows show that the opinion believes wrong labels, or that it has none."""
    rows, answers = extras.trusted_rows, extras.trusted_actions
    if opinion.probabilities is None:
        return not opinion.shared_lag and len(rows) >= FEWEST_TO_LEARN_FROM
    probabilities = opinion.probabilities[rows]
    is_believed = probabilities.argmax(axis=1) == subject.labels[rows]
    missed = (is_believed & (subject.labels[rows] != answers)).sum()
    is_refuted = trust.by_trusted_rows(probabilities, answers) == "poor"
    return is_refuted and missed >= trust.FEWEST_TO_OVERTURN


def _notes_on_the_data(subject: Subject, effort: Effort) -> list[str]:
    notes = list(subject.findings)
    if len(subject.rows) < FEWEST_ROWS:
        return notes
    if not subject.has_effects:
        notes.append(findings.NO_NEXT_STATES)
    elif not subject.shows_effects:
        notes.append(findings.FRAMES)
    if not split_into_folds(subject.demonstrations.episodes, effort.folds)[1]:
        notes.append(findings.BLOCKS)
    return notes
