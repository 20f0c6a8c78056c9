"""The audit from start to finish, for labels and continuous actions alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from usn.audit import deciding, sensors, summing_up, trust
from usn.audit.batches import Batch, Batches, check_width
from usn.audit.detectors import build_detectors
from usn.audit.detectors.base import Detector
from usn.audit.detectors.lag import asked_shift
from usn.audit.episode import Episode
from usn.audit.faults import Fault, apply_fixes
from usn.audit.labelling import POOR, Guesses, label_blanks, without_blanks
from usn.audit.models.base import ActionModel
from usn.audit.options import Options
from usn.audit.screening import Screening
from usn.audit.thresholds import Thresholds
from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations
from usn.repair.trusted import Trusted
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream


def repair_labels(
    demonstrations: Demonstrations,
    *,
    ask: Callable[[np.ndarray], np.ndarray] | None = None,
    trusted_rows: int = 0,
    probe: EnvironmentSettings | None = None,
    probe_steps: int = 0,
    assume_uniform_rate: bool = False,
    seed: int = 0,
) -> np.ndarray:
    """The actions that an audit would suggest, and nothing else. See `audit_labels`.

    A step that stays without a label has -1, or NaN.

    Args:
        ask: returns the true actions of the rows that it is given. It is called once, with at
            most `trusted_rows` rows: those that an audit would propose. Where most steps have no
            label, it is asked for them in several rounds.
    """
    options = Options(
        ask=ask,
        rows_to_ask=trusted_rows,
        probe=probe,
        probe_steps=probe_steps,
        assume_uniform_rate=assume_uniform_rate,
        seed=seed,
    )
    return run(demonstrations, options, build_detectors()).suggested


class Verdict(NamedTuple):
    screening: Screening
    model: ActionModel
    faults: list[Fault]
    suggested: np.ndarray
    suspicion: np.ndarray
    findings: list[str]
    reliability: trust.Reliability
    noise: trust.Estimate
    probabilities: np.ndarray | None


def run(recorded: Demonstrations, options: Options, detectors: Sequence[Detector]) -> Verdict:
    options.check_against(recorded)
    check_width(recorded)
    screening, screened = Screening(recorded), list[Fault]()
    for detector in detectors:
        screened += detector.before_fitting(screening)
    stream = random_stream(options.seed, "audit", "batches")
    batches = Batches(screening, options.shift, options.trusted.rows, stream)
    model = _fit(batches[0], options, screening.is_sparse)
    guesses = Guesses.none(len(recorded) * recorded.has_blanks)
    faults, suspicion = _judge(screening.judged, batches, model, detectors, guesses)
    for fault in faults:
        screening.restate(fault)
    faults, is_labelled = without_blanks(faults, recorded), screening.is_labelled
    suspicion *= is_labelled

    summing_up.withdraw_by_groups(faults, recorded.episodes, model.grade)
    sensors.withdraw_beside(screened, faults, model, recorded)
    # The other trusted rows have no label to check.
    trusted = Trusted(
        *(own[is_labelled[model.options.trusted.rows]] for own in model.options.trusted)
    )
    grades = [model.grade, *summing_up.grades(recorded, faults)]
    if len(trusted.rows):
        repaired = apply_fixes(recorded.actions, faults)
        grades.append(trust.grade_by_trusted(trusted, repaired, suspicion, model.differ))
        trust.withdraw_refuted(faults, recorded.actions, trusted)
        if grades[-1].reliability != "good":
            faults += trust.doubted_rows(trusted, repaired, model.differ, model.names)
    reliability = trust.worst(*(grade.reliability for grade in grades))
    for fault in faults:
        if reliability == "poor" and len(fault.rows) and not fault.is_asked_for:
            fault.objection = fault.objection or POOR
        if any(earlier.objection for earlier in fault.builds_on):
            fault.objection = fault.objection or "it builds on another fix that is only offered"
    suggested = apply_fixes(recorded.actions, faults)
    faults += trust.overrule(suggested, recorded.episodes, trusted)
    summing_up.discount_offers(suspicion, faults)
    faults = [*screened, *sensors.lay_to_sensors(faults, model, suspicion)]

    findings = [*summing_up.shared_faults(recorded, faults), *model.findings]
    findings += chain(*(grade.reasons for grade in grades))
    probabilities = None
    if recorded.has_blanks:
        given = guesses, model.options.trusted, reliability == "poor", options.seed
        fills, probabilities, about_blanks = label_blanks(recorded, suggested, *given)
        faults, findings = faults + fills, about_blanks + findings
    is_wrong = model.differ(recorded.actions[trusted.rows], trusted.actions)
    is_sample = trusted.is_sample
    noise = trust.estimate_noise(
        suspicion, is_labelled, trusted.rows[is_sample], is_wrong[is_sample]
    )
    if reliability == "poor" and (model.predictability is None or not is_sample.any()):
        noise = noise._replace(rate=np.nan)
    if len(trusted.rows):
        counts = f"{is_wrong.sum():,} of the {len(is_wrong):,}"
        findings.append(f"The recorded label is wrong in {counts} trusted rows.")
    suspicion[trusted.rows] = is_wrong
    return Verdict(
        screening, model, faults, suggested, suspicion, findings, reliability, noise, probabilities
    )


def _fit(sample: Batch, options: Options, is_sparse: bool) -> ActionModel:
    # Imported here, so that continuous actions do not wait for torch.
    if sample.recorded.is_continuous:
        from usn.audit.models.continuous.model import ContinuousModel

        return ContinuousModel(sample, options, is_sparse)
    from usn.audit.models.annotated.model import AnnotatedModel
    from usn.audit.models.categorical.model import CategoricalModel

    is_annotated = is_sparse or sample.recorded.annotations
    return (AnnotatedModel if is_annotated else CategoricalModel)(sample, options)


def _judge(
    recorded: Demonstrations,
    batches: Batches,
    model: ActionModel,
    detectors: Sequence[Detector],
    guesses: Guesses,
) -> tuple[list[Fault], np.ndarray]:
    """The faults, with those of the whole file first, and each row's suspicion.

    `guesses` are filled in, if they have any rows.
    """
    options, suspicion = model.options, np.zeros(len(recorded), np.float32)
    tests = sum(own.proposes for own in detectors), recorded.actions[0].size
    thresholds = Thresholds(options.false_alarm_rate, *tests, model.residuals())
    asked, faults = list[Fault](), [own for each in detectors for own in each.in_file(model)]
    with progress_bar("Checking episodes", len(recorded)) as advance:
        for number in range(len(batches)):
            episodes = _episodes(recorded, batches[number] if number else model.sample, model)
            proposed = [(episode, deciding.propose(episode, detectors)) for episode in episodes]
            if not number:
                thresholds.learn(proposed)
            for episode, hypotheses in proposed:
                rows = slice(episode.first_row, episode.first_row + len(episode))
                own, suspicion[rows] = deciding.decide(episode, hypotheses, detectors, thresholds)
                faults += own
                if len(guesses.actions):
                    guesses.note(rows, episode.evidence)
                if options.shift:
                    asked.append(asked_shift(recorded.actions[rows], episode, options.shift))
                    suspicion[asked[-1].rows] = 1
                advance(len(episode))
    local = [own for own in faults if own.span]
    local.sort(key=lambda own: recorded.episodes[own.span[0] if own.span else 0])
    return [*_joined([*asked, *(own for own in faults if not own.span)]), *local], suspicion


def _episodes(whole: Demonstrations, batch: Batch, model: ActionModel) -> Iterator[Episode]:
    recorded = batch.recorded
    for start, evidence in zip(recorded.first_rows.tolist(), model.evidence(batch), strict=True):
        actions, rows = evidence.actions, slice(start, start + len(evidence.actions))
        if not (is_labelled := batch.is_labelled[rows]).all():
            actions = evidence.filled(actions, np.broadcast_to(~is_labelled, actions.T.shape).T)
        if (is_stale := batch.is_stale[rows]).any():
            is_unshown = is_stale | np.append(is_stale[1:], False)
            evidence = evidence.without(np.broadcast_to(is_unshown, actions.T.shape).T)
        first, last = batch.rows[rows][[0, -1]].tolist()
        own = whole.episodes[first]
        ends = first == whole.first_rows[own], last == whole.last_rows[own]
        times = None if recorded.timestamps is None else recorded.timestamps[rows]
        states = recorded.observations[rows]
        yield Episode(actions, states, evidence, model.names, times, model.period, first, *ends)


def _joined(faults: Sequence[Fault]) -> Iterator[Fault]:
    """One fault of the whole file from its parts in each episode."""
    by_message = defaultdict(list)
    for fault in faults:
        by_message[fault.kind, fault.message].append(fault)
    for parts in by_message.values():
        names = ["rows", "actions", *["channels"] * (parts[0].channels is not None)]
        fix: Any = {name: np.concatenate([getattr(own, name) for own in parts]) for name in names}
        yield replace(parts[0], **fix, objection=max(own.objection for own in parts))
