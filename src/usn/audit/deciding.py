"""The one place that decides which of an episode's hypotheses are reported, and which applied."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from usn.audit.detectors.base import Detector
from usn.audit.episode import OUT_OF_RANGE, PHYSICS_SHARE, Episode, Hypothesis
from usn.audit.faults import Fault
from usn.audit.thresholds import Thresholds
from usn.errors import UsnError

MOST_ROUNDS = 12


def propose(episode: Episode, detectors: Sequence[Detector]) -> list[Hypothesis]:
    """Every hypothesis but those whose fix is too small to matter."""
    found = []
    for detector in detectors:
        for own in detector.find(episode) or ():
            if not isinstance(own, Hypothesis) or not _fits(own, episode):
                raise UsnError(
                    f"{type(detector).__name__}.find must yield hypotheses whose span lies in the "
                    f"episode, and whose fix is actions of its shape, {episode.actions.shape}."
                )
            is_fact = own.fix is None or own.log_ratio == np.inf
            if is_fact or episode.evidence.matters(episode.actions, np.asarray(own.fix)):
                found.append(own)
    return found


def _fits(hypothesis: Hypothesis, episode: Episode) -> bool:
    start, stop = hypothesis.span or (0, len(episode))
    if hypothesis.fix is not None:
        fix, actions = np.asarray(hypothesis.fix), episode.actions
        if fix.shape != actions.shape or fix.dtype.kind != actions.dtype.kind:
            return False
        is_action = np.isfinite(fix) if fix.ndim > 1 else (fix >= 0) & (fix < len(episode.names))
        if not is_action.all():
            return False
    return 0 <= start < stop <= len(episode)


def decide(
    episode: Episode,
    proposed: Sequence[Hypothesis],
    detectors: Sequence[Detector],
    thresholds: Thresholds,
) -> tuple[list[Fault], np.ndarray]:
    """The episode's faults, in the order of their fixes, and each step's suspicion.

    Of rivals that pass their thresholds, the likeliest wins. Its fix is made, or if it is only
    offered its values are set aside, and the detectors look again.
    """
    evidence, scores, faults = episode.evidence, np.zeros(len(episode)), list[Fault]()
    for own in proposed:
        if own.fix is None and (odds := thresholds.log_odds(own, episode.actions)) > 0:
            faults += _as_faults(own, episode.actions, episode, scores + special.expit(odds))
    # A second fix of one kind in one place would only chase the model's errors.
    accepted: dict[tuple[object, ...], tuple[Hypothesis, np.ndarray]] = {}
    for _ in range(MOST_ROUNDS):
        before, is_contested = episode.actions, np.zeros(episode.actions.shape, bool)
        for own in sorted(proposed, key=lambda own: -own.log_ratio):
            key = own.kind, own.channel, own.span
            if own.fix is None or own.is_of_file or key in accepted:
                continue
            cells, odds = own.fix != before, thresholds.log_odds(own, before)
            if not is_contested[cells].any():
                # What is not reported cannot be discounted later.
                discount = PHYSICS_SHARE**2 if odds <= 0 and own.objection else 1
                score = special.expit(odds) * discount
                scores = np.maximum(scores, score * cells.reshape(len(cells), -1).any(axis=1))
                if odds > 0:
                    accepted[key], episode = (own, before), _after(episode, own, cells)
            is_contested |= cells & (odds > 0)
        if not is_contested.any():
            break
        proposed = propose(episode, detectors)

    suspicion, made = evidence.suspicion(scores), list[tuple[np.ndarray, Fault]]()
    of_file = [(own, episode.actions) for own in proposed if own.is_of_file]
    for own, before in [*accepted.values(), *of_file]:
        cells = np.asarray(own.fix != before)
        objection = own.objection or evidence.objection(before, own)
        # A fix that leaves the actions' range would follow a state that has left its own.
        blame = evidence.blame(before, own) if objection in ("", OUT_OF_RANGE) else np.inf
        builds_on = [fault for earlier, fault in made if earlier[cells].any()]
        for fault in _as_faults(own, before, episode, suspicion):
            fault.objection, fault.blame, fault.builds_on = objection, blame, builds_on
            faults.append(fault)
        made += [] if own.objection else [(cells, faults[-1])]
    return faults, suspicion


def _after(episode: Episode, own: Hypothesis, cells: np.ndarray) -> Episode:
    if own.objection or own.fix is None:
        return replace(episode, evidence=episode.evidence.without(cells))
    return replace(episode, actions=np.where(cells, own.fix, episode.actions))


def _as_faults(
    own: Hypothesis, before: np.ndarray, episode: Episode, scores: np.ndarray
) -> Iterator[Fault]:
    fix, first = before if own.fix is None else own.fix, episode.first_row
    is_changed, stored = fix != before, episode.evidence.as_stored(fix)
    for (start, stop), message in own.parts or [(own.span or (0, len(episode)), own.message)]:
        low, high = (start, stop) if own.parts else (0, len(episode))
        steps, *channels = np.nonzero(is_changed[low:high])
        steps = low + steps
        span = None if own.is_of_file else (first + start, first + stop)
        own_scores = scores[steps] if len(steps) else scores
        score = float(own_scores.sum() / len(own_scores)) if span else 1
        size = len(steps) if own.parts else own.size
        changes = first + steps, stored[steps, *channels], channels[0] if channels else None
        yield Fault(own.kind, message, score, span, own.channel, size, *changes)
