"""The audit of continuous actions from start to finish."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from usn.audit.continuous.detectors import clock, copied, idle, whole_file
from usn.audit.continuous.expectation import Expectation, form_expectation
from usn.audit.continuous.recording import Recording
from usn.audit.continuous.trace import Trace
from usn.audit.continuous.weighing import Finding, weigh
from usn.audit.faults import Fault, apply_fixes
from usn.audit.limits import check_channels
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream

FEWEST_ROWS = 200
# A longer episode is judged in pieces.
LONGEST_TRACE = 2000


@dataclass(frozen=True, eq=False)
class Verdict:
    """What the audit concludes.

    Attributes:
        expectation: None if there was too little to learn from.
        faults: in the order in which their fixes were made.
        scores: (episodes,) the strongest evidence of a wrong action; 1 makes a fault.
    """

    recording: Recording
    expectation: Expectation | None
    faults: list[Fault]
    scores: np.ndarray


def refuse(**options: object) -> None:
    """Those of the options that are set are for discrete actions."""
    if given := [name for name, value in options.items() if value]:
        raise UsnError(
            f"{given[0]} is for discrete actions, and these are continuous. Their audit learns "
            "each channel's effect and lag from the file, so leave it out."
        )


def judge(recorded: Demonstrations, seed: int) -> Verdict:
    _check(recorded)
    stream, scores = random_stream(seed, "audit", "continuous"), np.zeros(recorded.n_episodes)
    with progress_bar("Learning what the actions do", 2) as advance:
        recording = Recording.read(recorded, stream)
        advance()
        can_learn = len(recording.columns) and len(recording.rows_to_learn_from) >= FEWEST_ROWS
        expectation = form_expectation(recording, stream) if can_learn else None
    faults = [*clock.metadata(recorded), *copied.in_whole_file(recording)]
    faults += whole_file.ahead_of_the_command(recording)
    local = [*idle.find(recording), *clock.gaps(recorded), *clock.resets(recording)]
    if expectation is not None:
        findings, scores = _examine(recording, expectation)
        local += map(_as_fault, findings)
    faults += sorted(local, key=lambda fault: recorded.episodes[fault.span[0]] if fault.span else 0)
    if expectation is not None:
        faults += whole_file.against_the_state(recording, apply_fixes(recorded.actions, faults))
    return Verdict(recording, expectation, faults, scores)


def _check(recorded: Demonstrations) -> None:
    if recorded.observation_space.is_image:
        raise UsnError(
            "an audit of continuous actions reads the robot's state, and these observations are "
            "images. Import the joint positions or poses as the observation."
        )
    if not recorded.sequential:
        raise UsnError(
            "an audit of continuous actions needs consecutive steps, and these rows are unordered."
        )
    check_channels(len(recorded), recorded.n_actions, recorded.observation_size)


def _examine(recording: Recording, expectation: Expectation) -> tuple[list[Finding], np.ndarray]:
    findings, traces = [], []
    scores = np.zeros(recording.demonstrations.n_episodes)
    for trace in _traces(recording, expectation):
        if fix := copied.in_episode(trace):
            findings.append(Finding(trace, fix, copied.STRENGTH))
            scores[recording.episodes[trace.start]] = copied.STRENGTH
            trace = findings[-1].afterwards()
        traces.append(trace)
    episodes = recording.episodes[[trace.start for trace in traces]]
    with progress_bar("Checking episodes", 2 * len(traces)) as advance:
        found, strengths = weigh(traces, expectation.is_sound[episodes], advance)
    np.maximum.at(scores, episodes, strengths)
    return findings + found, scores


def _traces(recording: Recording, expectation: Expectation) -> Iterator[Trace]:
    motion, is_read = recording.motion, expectation.is_judged | expectation.is_switch
    weights = is_read / expectation.spread
    weights[
        motion.rows_after[:, None]
        < np.minimum(recording.reach, np.median(motion.rows_after) // 2 + 1)
    ] = 0
    # Before dropped rows, the states run ahead of commands that were right.
    for jolt in np.flatnonzero(motion.is_jolt).tolist():
        weights[max(jolt - recording.reach.max(), 0) : jolt + 2] = 0
    for first, stop in zip(recording.timeline.starts, recording.timeline.stops, strict=True):
        edges = np.linspace(first, stop, 2 + (stop - first - 1) // LONGEST_TRACE, dtype=int)
        for start, end in pairwise(edges.tolist()):
            own = slice(start, end)
            yield Trace(
                recording,
                start,
                recording.actions[own],
                expectation.predicted[own],
                weights[own],
                expectation.is_sure,
                expectation.levels,
            )


def _as_fault(finding: Finding) -> Fault:
    trace, fix = finding.trace, finding.fix
    rows, channels = np.nonzero(fix.actions != trace.actions)
    start, stop = fix.span or (0, len(trace))
    return Fault(
        fix.kind,
        fix.message,
        finding.strength / (1 + finding.strength),
        (trace.start + start, trace.start + stop),
        fix.channel,
        None if fix.size is None else float(f"{fix.size:.4g}"),
        trace.start + rows,
        trace.recording.in_own_units(fix.actions[rows, channels], channels),
        finding.is_applied,
        channels,
    )
