"""Action labels, written as numbers, one-hot vectors or names, and how many actions there are."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.fields import Fields
from usn.formats.limits import MAX_ACTIONS
from usn.formats.source import count, quote

BLANK = -1
MOST_NAMES_LISTED = 30
_NUMERIC = (
    r"(?i)^(array|tensor|np\.\w+)?[\[(][-\d\s.,\[]"  # a printed vector
    r"|^[-+\x{2212}]?\.?\d[-+\d.,;e\s]*$|^(true|false)$"
)
_DISCRETE_ONLY = (
    "usn needs discrete actions, not continuous ones: give each step one whole number or name."
)


@dataclass(frozen=True)
class ActionSpace:
    """What is known of the actions before the labels are read.

    Attributes:
        origin: who gave the size, for messages.
        names_are_given: the user listed the names, so they may also be numbers to renumber.
    """

    size: int | None = None
    origin: str = ""
    names: tuple[str, ...] | None = None
    names_are_given: bool = False
    is_environment: bool = False


@dataclass(frozen=True)
class Actions:
    """`labels` has one entry per source row, and BLANK where the row has no action."""

    labels: np.ndarray
    size: int
    names: tuple[str, ...] | None


def read_actions(fields: Fields, space: ActionSpace) -> Actions:
    first = fields.raw(fields.roles["action"][0])
    if not first.size:
        raise UsnError(f"{fields.title('action')} is empty: there are no steps.")
    if len(fields.roles["action"]) == 1 and _holds_names(first):
        return _from_names(fields, first.ravel(), space)
    numbers = fields.numbers("action")
    numbers = numbers.reshape(len(numbers), -1).astype(np.float64)
    if numbers.shape[1] > 1:
        return _from_one_hot(fields, numbers, space)
    return _from_numbers(fields, numbers[:, 0], space)


def is_one_hot(rows: np.ndarray) -> np.ndarray:
    return ((rows == 1).sum(axis=1) == 1) & ((rows == 0).sum(axis=1) == rows.shape[1] - 1)


def name_key(name: str) -> str:
    """'Push_Left' and 'push left.' are one action."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(folded.replace("_", " ").split()).rstrip(".") or folded


def _holds_names(values: np.ndarray) -> bool:
    """A few words among numbers are typing errors, which the number parser reports."""
    if not cells.is_text(values) or values.size != len(values):
        return False
    text = cells.trimmed(values.ravel())
    is_name = ~cells.matches(text, _NUMERIC)[~cells.is_missing(text)]
    return bool(2 * is_name.sum() > len(is_name))


def _from_numbers(fields: Fields, numbers: np.ndarray, space: ActionSpace) -> Actions:
    blank = np.isnan(numbers)
    if space.names_are_given and (values := _as_numbers(space.names or ())) is not None:
        labels = pd.Index(values).get_indexer(pd.Index(numbers))
        if (unknown := np.flatnonzero((labels == BLANK) & ~blank)).size:
            problem = f"is {numbers[unknown[0]]:g}, which --action-names does not list. Add it."
            raise fields.error_at("action", unknown[0], problem)
        fields.notes.append(f"Numbered the actions from 0 in the order {quote(space.names or ())}.")
        return Actions(labels, len(values), space.names)

    if (odd := np.flatnonzero(~blank & (np.isinf(numbers) | (numbers != numbers.round())))).size:
        raise fields.error_at("action", odd[0], f"is {float(numbers[odd[0]])!r}. {_DISCRETE_ONLY}")
    limit = space.size or MAX_ACTIONS
    if (outside := np.flatnonzero((numbers < 0) | (numbers >= limit))).size:
        raise fields.error_at(
            "action",
            outside[0],
            f"is {numbers[outside[0]]:g}, outside 0 to {limit - 1} "
            f"({space.origin or 'the limit'}). Correct it or the action count. If the actions "
            "are numbered another way, list them in order, as in --action-names=1,2,3.",
        )
    labels = np.where(blank, BLANK, numbers).astype(np.int64)
    size = space.size or max(int(labels.max()) + 1, 2)
    if space.size is None:
        _note_inferred(fields, size, "the largest label")
    if absent := np.flatnonzero(np.bincount(labels[~blank], minlength=size) == 0).tolist():
        unused = [space.names[action] if space.names else str(action) for action in absent]
        fields.notes.append(f"These actions never occur: {quote(unused)}.")
    return Actions(labels, size, space.names)


def _as_numbers(names: Sequence[str]) -> list[float] | None:
    try:
        numbers = [float(name) for name in names]
    except ValueError:
        return None
    return numbers if len(set(numbers)) == len(numbers) else None


def _from_one_hot(fields: Fields, rows: np.ndarray, space: ActionSpace) -> Actions:
    blank = np.isnan(rows).all(axis=1)
    width = rows.shape[1]
    if (odd := np.flatnonzero(~is_one_hot(rows) & ~blank)).size:
        shown = np.array2string(rows[odd[0]], precision=3, threshold=8)
        raise fields.error_at("action", odd[0], f"is {shown}, not one-hot. {_DISCRETE_ONLY}")
    if space.size not in (None, width):
        raise UsnError(
            f"{fields.title('action')} is one-hot over {width} actions, but there are "
            f"{space.size} ({space.origin}). Correct the action count."
        )
    fields.notes.append("Read the actions as one-hot vectors.")
    if space.size is None:
        _note_inferred(fields, width, "the length of those vectors")
    return Actions(np.where(blank, BLANK, rows.argmax(axis=1)), width, space.names)


def _from_names(fields: Fields, values: np.ndarray, space: ActionSpace) -> Actions:
    text = cells.trimmed(values)
    written = cells.with_none_for_missing(text)
    codes, spellings = pd.factorize(written)
    keys = [name_key(spelling) for spelling in spellings]
    found = dict(zip(reversed(keys), reversed(spellings), strict=True))
    if len(found) < len(keys):
        fields.notes.append("Merged action names that differ only in case, spacing or a full stop.")
    names = space.names or _alphabetical(fields, [found[key] for key in sorted(found)], space)
    numbers = {name_key(name): number for number, name in enumerate(names)}
    for code, key in enumerate(keys):
        if key not in numbers:
            raise fields.error_at(
                "action",
                np.argmax(codes == code),
                f"is {quote([spellings[code]])}, not one of {quote(names)}. Correct it, or list "
                "the file's names in the order of their action numbers with --action-names.",
            )
    labels = np.array([*(numbers[key] for key in keys), BLANK])[codes]
    # A misspelt name becomes an action of its own, and its count gives it away.
    uses = np.bincount(labels[labels != BLANK], minlength=len(names))
    listed = ", ".join(
        f"{number} is {quote([name])} ({count(uses[number], 'row')})"
        for number, name in enumerate(names[:MOST_NAMES_LISTED])
    )
    fields.notes.append(f"Action {listed}{', and so on' * (len(names) > MOST_NAMES_LISTED)}.")
    return Actions(labels, len(names), names)


def _alphabetical(fields: Fields, names: list[str], space: ActionSpace) -> tuple[str, ...]:
    cure = "List them in the order of their action numbers with --action-names."
    if space.is_environment:
        raise UsnError(f"the actions are names ({quote(names)}), and --env needs numbers. {cure}")
    if len(names) > (space.size or MAX_ACTIONS):
        raise UsnError(
            f"{fields.title('action')} holds {len(names)} names ({quote(names)}), more than "
            f"{space.size or MAX_ACTIONS} ({space.origin or 'the limit'}). Correct the names or "
            "the action count."
        )
    size = space.size or max(len(names), 2)
    if space.size is None:
        _note_inferred(fields, size, "the names that occur")
    fields.notes.append("Sorted the action names alphabetically; --action-names sets their order.")
    return (*names, *(f"action {number}" for number in range(len(names), size)))


def _note_inferred(fields: Fields, size: int, evidence: str) -> None:
    fields.notes.append(
        f"Inferred {size} actions from {evidence}. An action may never occur: "
        "give --env or --n-actions to be sure."
    )
