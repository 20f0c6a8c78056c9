"""Actions, written as numbers, names, one-hot vectors, parts or channels, and their space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from gymnasium import spaces

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.interpret.continuous import as_channels, check_channels, why_continuous
from usn.formats.interpret.fields import Fields
from usn.formats.names import names_an_annotator
from usn.formats.source import Column, count, quote
from usn.spaces import ActionSpace
from usn.spaces.actions import MAX_ACTIONS, NO_LABEL
from usn.spaces.states import word_key

MOST_NAMES_LISTED = 30
# Rows as few as this share that break a pattern are taken for slips.
RARE = 0.01
# A label is stray if it is this large, and this many times the count of the actions below it.
SMALLEST_STRAY, STRAY_RATIO = 20, 4
SENTINEL = 999  # From here on it is stray however often it occurs.
# Channels of whole numbers past this size are as likely to be positions as choices.
LARGEST_CHOICE = 9
MOST_LIKELY_PARTS = 6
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


def read_actions(fields: Fields, declared: Declared) -> Actions:
    titles = fields.roles["action"]
    if not len(first := fields.load(titles[0])) or not np.size(first[:1]):
        raise UsnError(f"{fields.title('action')} is empty: there are no steps.")
    if all(map(is_empty, map(fields.load, titles))):
        return _unlabelled(fields, len(first), declared)
    has_parts = declared.space is not None and declared.space.shape != ()
    takes_words = len(titles) == 1 and not has_parts and not declared.are_continuous
    if takes_words and cells.holds_words(first):
        return _titled(_from_names(fields, cells.trimmed(first), declared), titles)
    parts = {title: fields.parsed(title) for title in titles}
    rows = as_channels(fields, parts)
    if reason := _why_continuous(rows, declared):
        return _from_channels(fields, rows, fields.value_names(parts), declared, reason)
    rows = rows.astype(np.float64)
    if rows.shape[1] == 1 and not has_parts:
        return _titled(_from_numbers(fields, rows[:, 0], declared), titles)
    if not has_parts and _are_one_hot(rows, declared):
        return _from_one_hot(fields, rows, declared)
    return _titled(_from_parts(fields, rows, declared), fields.value_names(parts))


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


def is_one_hot(rows: np.ndarray) -> np.ndarray:
    return ((rows == 1).sum(axis=1) == 1) & ((rows == 0).sum(axis=1) == rows.shape[1] - 1)


def name_key(name: str) -> str:
    """'Push_Left' and 'push left.' are one action."""
    return word_key(name.replace("_", " ")).rstrip(".") or word_key(name)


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


def _check_whole(fields: Fields, rows: np.ndarray, declared: Declared, problem: str = "") -> None:
    is_odd = ~np.isnan(rows) & (np.isinf(rows) | (rows != rows.round()))
    if (odd := np.flatnonzero(is_odd.reshape(len(rows), -1).any(axis=1))).size:
        if declared.space or declared.are_discrete:
            why = f"The actions are discrete ({declared.origin or 'from --actions'})"
        else:
            why = f"All except {count(len(odd), 'row')} have whole numbers, as discrete actions do"
        cure = (
            "Correct it" if declared.is_environment else "Correct it, or give --actions continuous"
        )
        shown = f"is {_shown(rows[odd[0]])}{problem}. {why}, not continuous values. {cure}."
        raise fields.error_at("action", odd[0], shown)


def _shown(action: np.ndarray) -> str:
    values = [f"{value:.15g}" for value in action.ravel()[:8]] + ["..."] * (action.size > 8)
    return f"[{', '.join(values)}]" if action.ndim else values[0]


def _from_numbers(fields: Fields, numbers: np.ndarray, declared: Declared) -> Actions:
    blank = np.isnan(numbers)
    if declared.names_are_given and (values := as_numbers(declared.names or ())) is not None:
        labels = pd.Index(values).get_indexer(pd.Index(numbers))
        if (unknown := np.flatnonzero((labels == NO_LABEL) & ~blank)).size:
            problem = f"is {numbers[unknown[0]]:g}, which --action-names does not list. Add it."
            raise fields.error_at("action", unknown[0], problem)
        fields.notes.append(f"Numbered the actions in the order {quote(declared.names or ())}.")
        return Actions(labels, declared.space_or(len(values)), declared.names)

    _check_whole(fields, numbers, declared)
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
        _note_inferred(fields, space.n, "the largest label")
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


def _from_parts(fields: Fields, rows: np.ndarray, declared: Declared) -> Actions:
    """Several buttons, or several choices, that make one action."""
    _check_whole(fields, rows, declared, ", not one-hot or whole numbers")
    present = ~np.isnan(rows).any(axis=1)
    is_partial = ~present & ~np.isnan(rows).all(axis=1)
    if (is_partial.any() and not fields.reading.splits_at_missing) or not present.any():
        raise fields.error_at(
            "action",
            is_partial.argmax(),
            "lacks some of its parts. Write 0 for a button that is not pressed, or empty the whole "
            "action if the step has no label. If each column is an annotator's, give --annotators.",
        )
    space = declared.space
    if space is None or not space.shape:
        space = _infer_parts(fields, rows, present, declared)
    if prod(space.shape) != rows.shape[1]:
        raise UsnError(
            f"{fields.title('action')} has {count(rows.shape[1], 'value')} in a row, but the "
            f"actions are {space.gym} ({declared.origin}). Choose columns with --map action=NAMES."
        )
    if (outside := np.flatnonzero(present & ~space.contains(rows))).size:
        problem = f"is {_shown(rows[outside[0]])}, outside {space.gym} ({declared.origin})."
        raise fields.error_at("action", outside[0], f"{problem} Correct it.")
    if not declared.names_are_given:
        space = space.narrowed_to(rows[present])
    if declared.space and not declared.space.shape and declared.size != space.n:
        raise UsnError(
            f"{fields.title('action')} makes {space.n} actions, as {space.gym}, but there are "
            f"{declared.size} ({declared.origin}). Correct the action count or the columns."
        )
    which = "that occur" if space.combinations else "in all"
    fields.notes.append(f"Read each action as {space.gym}: {space.n:,} combinations {which}.")
    if len(titles := fields.roles["action"]) > 1 and all(map(names_an_annotator, titles)):
        raise UsnError(
            f"{fields.title('action')} look like annotators' columns, and not the parts of one "
            f"action. Give --annotators {','.join(titles)} in place of --map action, or rename "
            "them."
        )
    return Actions(space.labels(rows), space, declared.names)


def _infer_parts(
    fields: Fields, rows: np.ndarray, present: np.ndarray, declared: Declared
) -> ActionSpace:
    width, seen = rows.shape[1], fields.first("observation")
    is_alike = np.ndim(seen[:1]) == 2 and np.size(seen[:1]) - width in (0, 1)
    if is_alike and width > MOST_LIKELY_PARTS and not declared.are_discrete:
        raise UsnError(
            f"a row of {fields.title('action')} could be one action of {width} parts, or an "
            "episode of that many steps. Give --actions discrete or --actions continuous for the "
            "first. For the second, give the observations a last axis, as (episodes, steps, 1)."
        )
    low, high = np.minimum(rows[present].min(axis=0), 0), rows[present].max(axis=0)
    if not low.any() and high.max() <= 1:
        return ActionSpace(spaces.MultiBinary(rows.shape[1]))
    sizes = np.where(present, np.abs(rows).max(axis=1), 0)
    if sizes.max() > (2**31 if declared.are_discrete else LARGEST_CHOICE):
        raise fields.error_at(
            "action",
            sizes.argmax(),
            f"is {_shown(rows[sizes.argmax()])}. These {rows.shape[1]} channels of whole numbers "
            "could be choices or continuous targets. Correct the row, or say which with "
            "--actions discrete or --actions continuous.",
        )
    return ActionSpace(spaces.MultiDiscrete(high - low + 1, start=low))


def _are_one_hot(rows: np.ndarray, declared: Declared) -> bool:
    """Or meant to be: a rare row that is not is then refused, and does not make them buttons."""
    is_odd = ~is_one_hot(rows) & ~np.isnan(rows).all(axis=1)
    if declared.is_environment or declared.size == rows.shape[1] or not is_odd.any():
        return True
    return not declared.are_discrete and bool(is_odd.mean() <= RARE)


def as_numbers(names: Sequence[str]) -> list[float] | None:
    try:
        numbers = [float(name) for name in names]
    except ValueError:
        return None
    return numbers if len(set(numbers)) == len(numbers) else None


def _from_one_hot(fields: Fields, rows: np.ndarray, declared: Declared) -> Actions:
    _check_whole(fields, rows, declared, ", not one-hot")
    blank = np.isnan(rows).all(axis=1)
    width = rows.shape[1]
    if (odd := np.flatnonzero(~is_one_hot(rows) & ~blank)).size:
        cure = "Correct it." if declared.space else "If they are buttons, give --actions discrete."
        raise fields.error_at("action", odd[0], f"is {_shown(rows[odd[0]])}, not one-hot. {cure}")
    if declared.size not in (None, width):
        raise UsnError(
            f"{fields.title('action')} is one-hot over {width} actions, but there are "
            f"{declared.size} ({declared.origin}). Correct the action count."
        )
    fields.notes.append("Read the actions as one-hot vectors.")
    if declared.size is None:
        _note_inferred(fields, width, "the length of those vectors")
    return Actions(
        np.where(blank, NO_LABEL, rows.argmax(axis=1)), declared.space_or(width), declared.names
    )


def _from_names(fields: Fields, text: pa.Array, declared: Declared) -> Actions:
    written = cells.with_none_for_missing(text)
    codes, spellings = pd.factorize(written)
    keys = [name_key(spelling) for spelling in spellings]
    found = dict(zip(reversed(keys), reversed(spellings), strict=True))
    if len(found) < len(keys):
        fields.notes.append("Merged action names that differ only in case, spacing or a full stop.")
    names = declared.names or _alphabetical(fields, [found[key] for key in sorted(found)], declared)
    numbers = {name_key(name): number for number, name in enumerate(names)}
    for code, key in enumerate(keys):
        if key not in numbers:
            raise fields.error_at(
                "action",
                np.argmax(codes == code),
                f"is {quote([spellings[code]])}, not one of {quote(names)}. Correct it, or list "
                "the file's names in the order of their action numbers with --action-names.",
            )
    labels = np.array([*(numbers[key] for key in keys), NO_LABEL])[codes]
    # A misspelt name becomes an action of its own, and its count gives it away.
    uses = np.bincount(labels[labels != NO_LABEL], minlength=len(names))
    listed = ", ".join(
        f"{number} is {quote([name])} ({count(uses[number], 'row')})"
        for number, name in enumerate(names[:MOST_NAMES_LISTED])
    )
    fields.notes.append(f"Action {listed}{', and so on' * (len(names) > MOST_NAMES_LISTED)}.")
    return Actions(labels, declared.space_or(len(names)), names)


def _alphabetical(fields: Fields, names: list[str], declared: Declared) -> tuple[str, ...]:
    cure = "List them in the order of their action numbers with --action-names."
    if declared.is_environment:
        raise UsnError(f"the actions are names ({quote(names)}), and --env needs numbers. {cure}")
    if len(names) > (declared.size or MAX_ACTIONS):
        raise UsnError(
            f"{fields.title('action')} holds {len(names)} names ({quote(names)}), more than "
            f"{declared.size or MAX_ACTIONS} ({declared.origin or 'the limit'}). Correct the "
            "names or the action count."
        )
    size = declared.size or max(len(names), 2)
    if declared.size is None:
        _note_inferred(fields, size, "the names that occur")
    fields.notes.append("Sorted the action names alphabetically; --action-names sets their order.")
    return (*names, *(f"action {number}" for number in range(len(names), size)))


def _note_inferred(fields: Fields, size: int, evidence: str) -> None:
    fields.notes.append(
        f"Inferred {size} actions from {evidence}. An action may never occur: "
        "give --env or --n-actions to be sure."
    )
