"""A fault: its kind, its place, its evidence and its fix."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Kind = Literal[
    "scattered",
    "stuck",
    "lag",
    "swapped",
    "leak",
    "dropped_rows",
    "reset",
    # Of continuous actions only.
    "offset",
    "gain",
    "sign",
    "unreached",
    "copy",
    "idle",
    "timing",
    "metadata",
]


@dataclass(frozen=True, eq=False, slots=True)
class Fault:
    """One finding with a place.

    Attributes:
        message: a clause that says what was found. Its place is put before it.
        score: how strong the evidence is, from 0 to 1.
        span: its first row and the row after its last, within an episode; None for the whole file.
        channel: the action channel that it concerns; for a leak or a region, the state column.
        size: for a lag, in rows; and for the other kinds as docs/auditing.md lists.
        rows, actions: its fix. These rows get these labels.
        is_applied: whether the repair makes that fix.
        channels: for continuous actions, the channel of each of those rows' new values.
    """

    kind: Kind
    message: str
    score: float
    span: tuple[int, int] | None = None
    channel: int | None = None
    size: float | None = None
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    actions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    is_applied: bool = False
    channels: np.ndarray | None = None


def apply_fixes(labels: np.ndarray, faults: Iterable[Fault]) -> np.ndarray:
    """A later fault's fix overrules an earlier one's. Nothing is decided here."""
    repaired = labels.astype(np.int64 if labels.ndim == 1 else labels.dtype)
    for fault in faults:
        if fault.is_applied and len(fault.rows):
            cells = fault.rows if fault.channels is None else (fault.rows, fault.channels)
            repaired[cells] = fault.actions
    return repaired


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
