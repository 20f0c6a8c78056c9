"""Actions that are written as words."""

import numpy as np
import pandas as pd
import pyarrow as pa

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.interpret.declared import Actions, Declared, note_inferred
from usn.formats.interpret.fields import Fields
from usn.formats.source import count, quote
from usn.spaces.actions import MAX_ACTIONS, NO_LABEL
from usn.spaces.states import word_key

MOST_NAMES_LISTED = 30


def name_key(name: str) -> str:
    """'Push_Left' and 'push left.' are one action."""
    return word_key(name.replace("_", " ")).rstrip(".") or word_key(name)


def from_names(fields: Fields, text: pa.Array, declared: Declared) -> Actions:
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
        note_inferred(fields, size, "the names that occur")
    fields.notes.append("Sorted the action names alphabetically; --action-names sets their order.")
    return (*names, *(f"action {number}" for number in range(len(names), size)))
