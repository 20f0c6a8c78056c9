"""How the actions are written, and those that are single numbers or channels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.interpret.action_names import from_names
from usn.formats.interpret.action_parts import are_one_hot, from_one_hot, from_parts
from usn.formats.interpret.continuous import as_channels, check_channels, why_continuous
from usn.formats.interpret.declared import (
    NAMES_OPTION,
    RARE,
    Actions,
    Declared,
    check_whole,
    note_inferred,
)
from usn.formats.interpret.fields import Fields
from usn.formats.source import Column, count, quote
from usn.spaces import ActionSpace
from usn.spaces.actions import MAX_ACTIONS, NO_LABEL

# A label is stray if it is this large, and this many times the count of the actions below it.
SMALLEST_STRAY, STRAY_RATIO = 20, 4
SENTINEL = 999  # From here on it is stray however often it occurs.


def read_actions(fields: Fields, declared: Declared) -> Actions:
    titles = fields.roles["action"]
    if not len(first := fields.load(titles[0])) or not np.size(first[:1]):
        raise UsnError(f"{fields.title('action')} is empty: there are no steps.")
    if all(map(is_empty, map(fields.load, titles))):
        return _unlabelled(fields, len(first), declared)
    has_parts = declared.space is not None and declared.space.shape != ()
    takes_words = len(titles) == 1 and not has_parts and not declared.are_continuous
    if takes_words and cells.holds_words(first):
        return _titled(from_names(fields, cells.trimmed(first), declared), titles)
    parts = {title: fields.parsed(title) for title in titles}
    rows = as_channels(fields, parts)
    if reason := _why_continuous(rows, declared):
        return _from_channels(fields, rows, fields.value_names(parts), declared, reason)
    rows = rows.astype(np.float64)
    if rows.shape[1] == 1 and not has_parts:
        return _titled(_from_numbers(fields, rows[:, 0], declared), titles)
    if not has_parts and are_one_hot(rows, declared):
        return from_one_hot(fields, rows, declared)
    return _titled(from_parts(fields, rows, declared), fields.value_names(parts))


def is_empty(values: Column) -> bool:
    if cells.is_text(values):
        return all(cells.is_missing(own).all() for own in _head_and_all(cells.trimmed(values)))
    return all(np.isnan(own).all() for own in _head_and_all(values))


def _head_and_all(values: Any) -> tuple[Any, Any]:
    """The first row usually settles it."""
    return values[:1], values


def _unlabelled(fields: Fields, n_rows: int, declared: Declared) -> Actions:
    if (space := declared.space) is None:
        raise UsnError(
            f"{fields.title('action')} is empty in every row, so nothing says what the actions "
            "are. Give --action-names, --n-actions or --env."
        )
    if not space.is_continuous:
        return Actions(np.full(n_rows, NO_LABEL), space, declared.names)
    space = replace(space, columns=declared.names if declared.names_are_given else space.columns)
    return Actions(np.full((n_rows, space.n), np.nan, np.float32), space, None)


def _titled(actions: Actions, titles: Sequence[str]) -> Actions:
    return replace(actions, space=replace(actions.space, columns=tuple(titles)))


def _why_continuous(rows: np.ndarray, declared: Declared) -> str | None:
    if declared.are_continuous:
        return "as --actions says"
    if declared.space and declared.space.is_continuous:
        return declared.origin or "as before"
    may_name_channels = declared.origin == NAMES_OPTION and declared.size == rows.shape[1]
    if declared.are_discrete or (declared.space and not may_name_channels):
        return None
    return (evidence := why_continuous(rows)) and f"since {evidence}"


def _from_channels(
    fields: Fields, rows: np.ndarray, titles: tuple[str, ...], declared: Declared, reason: str
) -> Actions:
    space = declared.space
    if space is None or not space.is_continuous:
        space = ActionSpace.of_channels(declared.size or rows.shape[1])
    check_channels(fields, rows, space, declared.origin)
    fields.notes.append(f"Read the actions as {count(space.n, 'continuous channel')}, {reason}.")
    names = declared.names if declared.names_are_given else None
    return Actions(rows, replace(space, columns=names or titles), None)


def _from_numbers(fields: Fields, numbers: np.ndarray, declared: Declared) -> Actions:
    blank = np.isnan(numbers)
    if declared.names_are_given and (values := as_numbers(declared.names or ())) is not None:
        labels = pd.Index(values).get_indexer(pd.Index(numbers))
        if (unknown := np.flatnonzero((labels == NO_LABEL) & ~blank)).size:
            problem = f"is {numbers[unknown[0]]:g}, which --action-names does not list. Add it."
            raise fields.error_at("action", unknown[0], problem)
        fields.notes.append(f"Numbered the actions in the order {quote(declared.names or ())}.")
        return Actions(labels, declared.space_or(len(values)), declared.names)

    check_whole(fields, numbers, declared)
    space = declared.space_or(MAX_ACTIONS)
    first, last = space.values[[0, -1]]
    if (outside := np.flatnonzero((numbers < first) | (numbers > last))).size:
        raise fields.error_at(
            "action",
            outside[0],
            f"is {numbers[outside[0]]:g}, outside {first} to {last} "
            f"({declared.origin or 'the limit'}). Correct it or the action count. If the actions "
            "are numbered another way, list them in order, as in --action-names=1,2,3."
            + " If they are amounts, give --actions continuous."
            * (declared.space is None),
        )
    labels = np.where(blank, NO_LABEL, numbers - first).astype(np.int64)
    if declared.space is None:
        _refuse_stray(fields, labels)
        space = ActionSpace.of_size(max(int(labels.max()) + 1, 2))
        note_inferred(fields, space.n, "the largest label")
    if first:
        fields.notes.append(f"Read the actions in their own numbers, from {first} to {last}.")
    if absent := np.flatnonzero(np.bincount(labels[~blank], minlength=space.n) == 0).tolist():
        unused = [declared.names[a] if declared.names else str(a + first) for a in absent]
        fields.notes.append(f"These actions never occur: {quote(unused)}.")
    return Actions(labels, space, declared.names)


def _refuse_stray(fields: Fields, labels: np.ndarray) -> None:
    """One mistyped label would otherwise set the number of actions."""
    values, uses = np.unique(labels[labels != NO_LABEL], return_counts=True)
    from_here = np.cumsum(uses[::-1])[::-1][1:]
    is_far = values[1:] >= np.maximum(SMALLEST_STRAY, STRAY_RATIO * (values[:-1] + 1))
    is_rare = (from_here <= max(1, RARE * len(labels))) | (values[1:] >= SENTINEL)
    if (gaps := np.flatnonzero(is_far & is_rare)).size:
        usual = values[gaps[0]]
        row, n_rows = int(np.argmax(labels > usual)), from_here[gaps[0]]
        counted = f" (row {row}, counting from 0)" * (fields.source.place(row) != f"row {row}")
        raise UsnError(
            f"{fields.title('action')} at {fields.source.place(row)}{counted} is {labels[row]}, "
            f"but all except {count(n_rows, 'label')} are from {values[0]} to {usual}. Correct it, "
            f"or if there really are so many actions, give --n-actions {values[-1] + 1}."
        )


def as_numbers(names: Sequence[str]) -> list[float] | None:
    try:
        numbers = [float(name) for name in names]
    except ValueError:
        return None
    return numbers if len(set(numbers)) == len(numbers) else None
