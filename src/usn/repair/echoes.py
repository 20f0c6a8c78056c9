"""Other fields that repeat the action, such as the previous action or one channel of it.

Training may read those in its place, so they change with it. Only a field that is named for the
action counts: a state that equals it is a measurement.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats import cells
from usn.formats.edit import Cells
from usn.formats.interpret.fields import Fields
from usn.formats.names import normalise
from usn.spaces.comparing import differ

_NAMED = re.compile(r"(^|_)(actions?|acts?)(_|$)")
# The same step's action, the one before, and the one after.
LAGS = (0, 1, -1)
SAMPLE_ROWS = 2000
# A field that the layout derives from the action may differ from it where that is faulty. Any
# other has to agree in every row, or it is a second opinion, such as 'true_action'.
DERIVED_SHARE = 0.9


@dataclass
class Echoes:
    """What follows for those fields from new actions.

    Attributes:
        stale: fields that are derived from the action in a way that usn cannot follow.
        unrelated: others that are named for it, and do not repeat it.
        n_observed: how many columns of the observation change.
    """

    changes: dict[str, Cells] = field(default_factory=dict)
    stale: list[str] = field(default_factory=list)
    unrelated: list[str] = field(default_factory=list)
    n_observed: int = 0


class _Pairs(NamedTuple):
    """Some steps, the old and new action that each may repeat, and those that can show it does."""

    steps: np.ndarray
    old: np.ndarray
    new: np.ndarray
    telling: np.ndarray


def find_echoes(
    fields: Fields, derived: str, recorded: Demonstrations, labels: np.ndarray, is_kept: np.ndarray
) -> Echoes:
    found, rows, own = Echoes(), recorded.source_rows, fields.roles["action"]
    if rows is None or not differ(labels, recorded.actions)[is_kept].any():
        return found
    n_rows, opinions = len(fields.load(own[0])), [*own, *fields.roles.get("annotators", ())]
    for title in fields.source.fields:
        is_derived = re.fullmatch(derived, title) is not None
        if title in opinions or not (is_derived or _NAMED.search(normalise(title))):
            continue
        values, new = _by_row(fields, title, n_rows), None
        if values is not None and recorded.is_labelled.any():
            values = values[rows]
            pairs = list(_pairs(recorded, labels, is_derived))
            follow = _follow_channels if recorded.is_continuous else _follow_labels
            new = follow(values, pairs, DERIVED_SHARE if is_derived else 1)
        if values is None or new is None:
            found.stale += [title] * is_derived
            found.unrelated += [title] * (not is_derived and values is not None)
            continue
        is_changed = (new != values) & (values == values) & is_kept[:, None]
        steps = np.flatnonzero(is_changed.any(axis=1))
        steps = steps[np.argsort(rows[steps])]
        if len(steps):
            written = new[steps, 0].tolist() if new.dtype == object else new[steps]
            found.changes[title] = Cells(rows[steps], written)
        if title in fields.roles["observation"]:
            found.n_observed += recorded.n_actions if new.dtype == object else new.shape[1]
    return found


def _by_row(fields: Fields, title: str, n_rows: int) -> np.ndarray | None:
    """(rows, width) numbers, or (rows, 1) words."""
    try:
        if cells.holds_words(loaded := fields.load(title)):
            values = cells.trimmed(loaded).to_numpy(zero_copy_only=False)
        else:
            values = fields.parsed(title).astype(np.float64)
    except UsnError:
        return None
    return values.reshape(n_rows, -1) if len(values) == n_rows else None


def _pairs(recorded: Demonstrations, labels: np.ndarray, is_derived: bool) -> Iterator[_Pairs]:
    every = np.arange(len(recorded))
    for lag in LAGS:
        others = (every - lag).clip(0, len(recorded) - 1)
        steps = every[(recorded.episodes[others] == recorded.episodes) & (others == every - lag)]
        steps = steps[recorded.is_labelled[steps - lag]]
        old, new = recorded.actions[steps - lag], labels[steps - lag]
        is_same = (old == new).reshape(len(steps), -1).all(axis=1) if len(steps) else steps > 0
        spares_faults = is_derived and 2 * is_same.sum() > len(steps)
        if len(steps):
            yield _Pairs(steps, old, new, np.flatnonzero(is_same | (not spares_faults)))


def _follow_labels(values: np.ndarray, pairs: list[_Pairs], share: float) -> np.ndarray | None:
    """If the field is the label in another form: its number, its name or a one-hot vector."""
    codes = (
        pd.DataFrame(values).groupby([*range(values.shape[1])], dropna=False).ngroup().to_numpy()
    )
    examples, new = values[np.unique(codes, return_index=True)[1]], values.copy()
    for steps, old, labels, telling in pairs:
        usual = pd.Series(codes[steps]).groupby(old).agg(lambda own: own.mode().iloc[0])
        repeats = usual[old].to_numpy() == codes[steps]
        if repeats[telling].mean() >= share:
            if not np.isin(labels, usual.index).all():  # It has never shown that label.
                is_label = np.array_equal(
                    examples[usual.to_numpy()], usual.index.to_numpy()[:, None]
                )
                if not is_label:
                    return None
                new[steps[repeats], 0] = labels[repeats]
                return new
            new[steps[repeats]] = examples[usual[labels[repeats]].to_numpy()]
            return new
    return None


def _follow_channels(values: np.ndarray, pairs: list[_Pairs], share: float) -> np.ndarray | None:
    """If each of its columns is constant, or is one channel, perhaps scaled and shifted."""
    if values.dtype == object:
        return None
    new = values.copy()
    for at, column in enumerate(values.T):
        if (column == column[0]).all():
            continue
        lines = [
            (*_line(column[own.steps], own.old[:, channel], own.telling), own, channel)
            for own in pairs
            for channel in range(own.old.shape[1])
        ]
        _, slope, shift, own, channel = max(lines, key=lambda line: (line[0], line[1] == 1))
        repeats = _are_close(column[own.steps], slope * own.old[:, channel].astype(float) + shift)
        if not slope or repeats[own.telling].mean() < share:
            return None
        is_changed = repeats & (own.old[:, channel] != own.new[:, channel])
        new[own.steps[is_changed], at] = slope * own.new[is_changed, channel].astype(float) + shift
    return new


def _line(
    column: np.ndarray, channel: np.ndarray, telling: np.ndarray
) -> tuple[float, float, float]:
    """The share of all rows that lie on the `telling` ones' straight line, its slope and shift."""
    every = 1 + len(column) // SAMPLE_ROWS
    x, y, lines = channel[telling[::every]].astype(float), column[telling[::every]], [(1.0, 0.0)]
    if x.std() and np.isfinite(y).all():
        lines.append(tuple(np.polyfit(x, y, 1)))
    x, y = channel[::every].astype(float), column[::every]
    return max(
        ((float(_are_close(y, slope * x + shift).mean()), slope, shift) for slope, shift in lines),
        key=lambda line: line[0],
    )


def _are_close(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """As a copy in float32 is."""
    return np.isclose(values, expected, rtol=1e-6, atol=1e-6 * np.abs(expected).max())
