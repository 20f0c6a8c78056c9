"""A fault: its kind, its place, its score and its fix."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from usn.repair.conversions import ACTION, STATE, Conversion
from usn.repair.kinds import MISSING

ALIKE_WITHIN = 0.3  # Of a fault's size.
# In rows. For so few missing values, the one beside them is near enough.
LONGEST_FILLED = 3


@dataclass(eq=False, slots=True)
class Fault:
    """A hypothesis that is reported, in the rows of the whole recording.

    Attributes:
        score: the probability that it is real. With a fix, the mean suspicion of its rows.
        span: its first row and the row after its last, within an episode; None for the whole file.
        rows, actions: its fix. These rows get these labels.
        channels: for continuous actions, the channel of each of those rows' new values.
        objection: why the fix is only offered, or "".
        blame: the log odds that it is the action which is wrong, and not a sensor.
        builds_on: the earlier faults whose fixes are part of its new values.
        stream: what has it: the action, the state, or a camera by its key.
        conversions: its fix, if that is a rule for its episode. None is applied unasked.
        damage: how many rows it spoils besides those whose action is suspect.
        is_asked_for: by a shift or a trusted row, so that no doubt withdraws it.
    """

    kind: str
    message: str
    score: float = 1
    span: tuple[int, int] | None = None
    channel: int | None = None
    size: float | None = None
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    actions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    channels: np.ndarray | None = None
    objection: str = ""
    blame: float = np.inf
    builds_on: Sequence["Fault"] = ()
    is_asked_for: bool = False
    stream: str = ACTION
    conversions: Sequence[Conversion] = ()
    damage: float = 0

    @property
    def is_applied(self) -> bool:
        is_filled = self.kind == MISSING and self.stream == STATE
        return (len(self.rows) > 0 or is_filled) and not self.objection

    @property
    def cells(self) -> tuple[np.ndarray, ...]:
        return (self.rows,) if self.channels is None else (self.rows, self.channels)


def apply_fixes(labels: np.ndarray, faults: Iterable[Fault]) -> np.ndarray:
    """A later fault's fix overrules an earlier one's. Nothing is decided here."""
    repaired = labels.astype(np.int64 if labels.ndim == 1 else labels.dtype)
    for fault in faults:
        if fault.is_applied and len(fault.rows):
            repaired[fault.cells] = fault.actions
    return repaired


def alike(faults: Sequence[Fault]) -> Iterator[list[Fault]]:
    """Groups of faults that one cause would explain: one kind and channel, and about one size."""
    by_kind = defaultdict(list)
    for fault in sorted(faults, key=lambda fault: fault.size or 0):
        by_kind[fault.kind, fault.stream, fault.channel].append(fault)
    for (kind, *_), own in by_kind.items():
        sizes = np.array([fault.size or 0 for fault in own]) - (kind == "gain")
        tolerance = 0 if kind in ("swapped", "lag") else ALIKE_WITHIN
        cuts = 1 + np.flatnonzero(np.diff(sizes) > tolerance * np.abs(sizes[1:]))
        yield from ([own[at] for at in part] for part in np.split(np.arange(len(own)), cuts))


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
