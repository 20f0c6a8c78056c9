"""What rows with known actions do to the faults of continuous actions."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from usn.audit.continuous import wording
from usn.audit.faults import Fault
from usn.demonstrations.value import Demonstrations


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


def as_faults(repaired: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> list[Fault]:
    faults = []
    for row, action in zip(rows.tolist(), actions.astype(repaired.dtype), strict=True):
        if len(channels := np.flatnonzero(repaired[row] != action)):
            fault = Fault("scattered", "a trusted row says otherwise", 1, (row, row + 1), size=1)
            cells = np.full(len(channels), row)
            faults.append(
                replace(
                    fault, rows=cells, actions=action[channels], channels=channels, is_applied=True
                )
            )
    return faults
