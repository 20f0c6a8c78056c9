"""What rows with known actions do to the faults of continuous actions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from usn.audit.continuous import wording
from usn.audit.faults import Fault, count_of
from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations


def without_the_refuted(
    faults: list[Fault],
    recorded: Demonstrations,
    rows: np.ndarray,
    actions: np.ndarray,
    scale: np.ndarray,
) -> list[Fault]:
    """A fix that moves trusted rows away from their answers is not applied.

    Nor are those like it in other episodes, unless trusted rows bear more of them out.
    """
    answers = np.full(recorded.actions.shape, np.nan, np.float32)
    answers[rows] = actions

    def harm(fault: Fault) -> float:
        if not (fault.span and len(fault.rows)):
            return 0
        cells = fault.rows, fault.channels
        before, after = (
            np.abs(own - answers[cells]) for own in (recorded.actions[cells], fault.actions)
        )
        return float(np.nansum((after - before) / scale[fault.channels]))

    harms = list(map(harm, faults))
    by_group: dict[tuple[str, int | None], float] = defaultdict(float)
    for fault, own in zip(faults, harms, strict=True):
        by_group[fault.kind, fault.channel] += own * (fault.kind in wording.EPISODE_LONG)
    return [
        replace(fault, is_applied=False)
        if fault.span and (own or by_group[fault.kind, fault.channel]) > 0
        else fault
        for fault, own in zip(faults, harms, strict=True)
    ]


def as_faults(
    recorded: Demonstrations, repaired: np.ndarray, rows: np.ndarray, actions: np.ndarray
) -> Iterator[Fault]:
    """One for each stretch of rows in which the repair is not what they say."""
    answers = np.full_like(repaired, np.nan)
    answers[rows] = actions
    # The review page holds its values in float32.
    differs = (answers.astype(np.float32) != repaired.astype(np.float32)) & ~np.isnan(answers)
    for start, stop in Timeline(recorded.steps == 0).spans(differs.any(axis=1)):
        steps, channels = np.nonzero(differs[start:stop])
        message = f"trusted rows say otherwise of {count_of(stop - start, 'step')}"
        fix = start + steps, answers[start + steps, channels]
        yield Fault(
            "scattered", message, 1, (start, stop), None, stop - start, *fix, True, channels
        )
