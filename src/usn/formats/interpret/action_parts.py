"""Discrete actions that are written as several numbers: one-hot, buttons or choices."""

from math import prod

import numpy as np
from gymnasium import spaces

from usn.errors import UsnError
from usn.formats.interpret.declared import (
    RARE,
    Actions,
    Declared,
    check_whole,
    note_inferred,
    shown,
)
from usn.formats.interpret.fields import Fields
from usn.formats.names import names_an_annotator
from usn.formats.source import count
from usn.spaces import ActionSpace
from usn.spaces.actions import NO_LABEL

# Channels of whole numbers past this size are as likely to be positions as choices.
LARGEST_CHOICE = 9
MOST_LIKELY_PARTS = 6


def is_one_hot(rows: np.ndarray) -> np.ndarray:
    return ((rows == 1).sum(axis=1) == 1) & ((rows == 0).sum(axis=1) == rows.shape[1] - 1)


def are_one_hot(rows: np.ndarray, declared: Declared) -> bool:
    """Or meant to be: a rare row that is not is then refused, and does not make them buttons."""
    is_odd = ~is_one_hot(rows) & ~np.isnan(rows).all(axis=1)
    if declared.is_environment or declared.size == rows.shape[1] or not is_odd.any():
        return True
    return not declared.are_discrete and bool(is_odd.mean() <= RARE)


def from_one_hot(fields: Fields, rows: np.ndarray, declared: Declared) -> Actions:
    check_whole(fields, rows, declared, ", not one-hot")
    blank = np.isnan(rows).all(axis=1)
    width = rows.shape[1]
    if (odd := np.flatnonzero(~is_one_hot(rows) & ~blank)).size:
        cure = "Correct it." if declared.space else "If they are buttons, give --actions discrete."
        raise fields.error_at("action", odd[0], f"is {shown(rows[odd[0]])}, not one-hot. {cure}")
    if declared.size not in (None, width):
        raise UsnError(
            f"{fields.title('action')} is one-hot over {width} actions, but there are "
            f"{declared.size} ({declared.origin}). Correct the action count."
        )
    fields.notes.append("Read the actions as one-hot vectors.")
    if declared.size is None:
        note_inferred(fields, width, "the length of those vectors")
    return Actions(
        np.where(blank, NO_LABEL, rows.argmax(axis=1)), declared.space_or(width), declared.names
    )


def from_parts(fields: Fields, rows: np.ndarray, declared: Declared) -> Actions:
    """Several buttons, or several choices, that make one action."""
    check_whole(fields, rows, declared, ", not one-hot or whole numbers")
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
        problem = f"is {shown(rows[outside[0]])}, outside {space.gym} ({declared.origin})."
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
            f"is {shown(rows[sizes.argmax()])}. These {rows.shape[1]} channels of whole numbers "
            "could be choices or continuous targets. Correct the row, or say which with "
            "--actions discrete or --actions continuous.",
        )
    return ActionSpace(spaces.MultiDiscrete(high - low + 1, start=low))
