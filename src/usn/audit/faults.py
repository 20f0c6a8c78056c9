"""A fault: its kind, its place, its evidence and its fix."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Kind = Literal["scattered", "stuck", "lag", "swapped", "leak", "dropped_rows", "reset"]


@dataclass(frozen=True, eq=False, slots=True)
class Fault:
    """One finding with a place.

    Attributes:
        message: a clause that says what was found. Its place is put before it.
        score: how strong the evidence is, from 0 to 1.
        span: its first row and the row after its last, within an episode; None for the whole file.
        channel: the observation column that it concerns.
        size: for a lag, in rows; and for the other kinds as docs/auditing.md lists.
        rows, actions: its fix. These rows get these labels.
        is_applied: whether the repair makes that fix.
    """

    kind: Kind
    message: str
    score: float
    span: tuple[int, int] | None = None
    channel: int | None = None
    size: int | None = None
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    actions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    is_applied: bool = False


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
