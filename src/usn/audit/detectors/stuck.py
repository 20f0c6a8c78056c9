"""Spans in which the action stays as it was, whatever was done: a stuck key, or lost input."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from usn.audit.detectors.base import Detector, Labels, Values
from usn.audit.episode import COST_OF_A_NUMBER, Hypothesis
from usn.audit.faults import count_of
from usn.audit.models.continuous.evidence import USUAL_MISFIT
from usn.audit.sampling import commonest
from usn.audit.timeline import spans_of

SHORTEST = 4


class Stuck(Detector):
    def in_labels(self, episode: Labels) -> Iterator[Hypothesis]:
        evidence = episode.evidence
        for start, stop in spans_of(evidence.is_stuck):
            is_wrong = np.zeros(len(episode), bool)
            is_wrong[start:stop] = evidence.causes[start:stop] == "stuck"
            if not len(rows := np.flatnonzero(is_wrong)):
                continue
            # The span may run on for as long as the label happens to be right.
            start, stop = int(rows[0]), int(rows[-1]) + 1
            held = commonest(labels := evidence.actions[start:stop])[0]
            others = np.count_nonzero(labels != held)
            message = (
                f"the label {'is mostly' if others else 'stays'} {episode.names[held]}, but "
                f"another action shows in {len(rows):,} of {count_of(stop - start, 'transition')}"
            )
            fix = evidence.filled(episode.actions, is_wrong)
            yield episode.propose("stuck", message, fix, span=(start, stop), size=stop - start)

    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        actions, evidence = episode.actions, episode.evidence
        is_held = np.diff(actions, axis=0, prepend=np.nan) == 0
        is_held &= evidence.weights.any(axis=1, keepdims=True)
        # A channel that would have stayed there anyway is no argument against it.
        excess = evidence.misfits(actions) - 1
        excess[:, list(evidence.channels.levels)] = 0  # A switch is held by nature.
        is_held = np.column_stack([is_held.all(axis=1), is_held])
        excess = np.column_stack([np.maximum(excess, 0).sum(axis=1), excess])
        gains, starts, stops = _worst_holds(is_held, excess)
        for column in {0, 1 + int(gains[1:].argmax())} if actions.shape[1] > 1 else {0}:
            if gains[column] > 0 and not (column and gains[0] > 0 and stops[column] == stops[0]):
                channel = column - 1 if column else None
                yield from _fill(episode, int(starts[column]), int(stops[column]), channel)


def _fill(episode: Values, start: int, stop: int, channel: int | None) -> Iterator[Hypothesis]:
    evidence, is_lost = episode.evidence, np.zeros(episode.actions.shape, bool)
    start -= start == 1  # With nothing before it, the first value is in doubt too.
    travel = np.ptp(evidence.guess[max(start - 1, 0) : stop + 1], axis=0)
    errors = np.abs(episode.actions - evidence.guess)[start:stop].mean(axis=0)
    is_stuck = travel * evidence.weights[start:stop].mean(axis=0) > USUAL_MISFIT
    # A joint that stands short of a held command is not stuck: it is holding something.
    is_stuck &= travel > errors / 2
    is_stuck &= channel is None or np.arange(len(travel)) == channel
    is_sure = is_stuck & evidence.channels.is_sure
    is_lost[start:stop] = is_sure if is_sure.any() else is_stuck
    if is_lost.any():
        subject, rows = "the command" if channel is None else episode.names[channel], stop - start
        message = f"{subject} is stuck for {count_of(rows, 'row')}, but the states show it change"
        # A nat for each value, where a command that was not held would need three.
        free_numbers = 2 + (channel is not None) + is_lost.sum() / COST_OF_A_NUMBER
        fix = evidence.filled(episode.actions, is_lost)
        found = episode.propose("stuck", message, fix, free_numbers, span=(start, stop), size=rows)
        objection = evidence.against_inventing(is_lost, channel is None)
        yield replace(found, channel=channel, objection=objection)


def _worst_holds(is_held: np.ndarray, excess: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each column, the most excess that one hold has, and that hold's start and stop."""
    rows = np.arange(len(is_held))[:, None]
    began = np.maximum.accumulate(np.where(is_held, 0, rows))
    totals = np.cumsum(excess, axis=0)
    sums = totals - np.take_along_axis(totals, began, axis=0)
    sums *= is_held & ~np.roll(is_held, -1, axis=0) & (rows - began >= SHORTEST)
    ends = sums.argmax(axis=0), np.arange(is_held.shape[1])
    return sums[ends], began[ends] + 1, ends[0] + 1
