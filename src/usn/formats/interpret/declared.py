"""What is known of the actions before they are read, and what all their readers share."""

from dataclasses import dataclass

import numpy as np

from usn.formats.interpret.fields import Fields
from usn.formats.source import count
from usn.spaces import ActionSpace
from usn.spaces.actions import NO_LABEL

# Rows as few as this share that break a pattern are taken for slips.
RARE = 0.01
NAMES_OPTION = "from --action-names"


@dataclass(frozen=True)
class Declared:
    """What is known of the actions before they are read.

    Attributes:
        origin: who gave the space, for messages.
        names_are_given: the user listed the names, so they may also be numbers to renumber.
        are_discrete: the user said that whole numbers are choices.
        are_continuous: the user said that they are not.
    """

    space: ActionSpace | None = None
    origin: str = ""
    names: tuple[str, ...] | None = None
    names_are_given: bool = False
    is_environment: bool = False
    are_discrete: bool = False
    are_continuous: bool = False

    @property
    def size(self) -> int | None:
        return None if self.space is None else self.space.n

    def space_or(self, size: int) -> ActionSpace:
        return self.space or ActionSpace.of_size(size)


@dataclass(frozen=True)
class Actions:
    """`labels` has one entry per source row. A row with no action has NO_LABEL, or NaN."""

    labels: np.ndarray
    space: ActionSpace
    names: tuple[str, ...] | None

    @property
    def are_present(self) -> np.ndarray:
        if self.space.is_continuous:
            return np.isfinite(self.labels).all(axis=1)
        return self.labels != NO_LABEL


def check_whole(fields: Fields, rows: np.ndarray, declared: Declared, problem: str = "") -> None:
    is_odd = ~np.isnan(rows) & (np.isinf(rows) | (rows != rows.round()))
    if (odd := np.flatnonzero(is_odd.reshape(len(rows), -1).any(axis=1))).size:
        if declared.space or declared.are_discrete:
            why = f"The actions are discrete ({declared.origin or 'from --actions'})"
        else:
            why = f"All except {count(len(odd), 'row')} have whole numbers, as discrete actions do"
        cure = (
            "Correct it" if declared.is_environment else "Correct it, or give --actions continuous"
        )
        problem = f"is {shown(rows[odd[0]])}{problem}. {why}, not continuous values. {cure}."
        raise fields.error_at("action", odd[0], problem)


def shown(action: np.ndarray) -> str:
    values = [f"{value:.15g}" for value in action.ravel()[:8]] + ["..."] * (action.size > 8)
    return f"[{', '.join(values)}]" if action.ndim else values[0]


def note_inferred(fields: Fields, size: int, evidence: str) -> None:
    fields.notes.append(
        f"Inferred {size} actions from {evidence}. An action may never occur: "
        "give --env or --n-actions to be sure."
    )
