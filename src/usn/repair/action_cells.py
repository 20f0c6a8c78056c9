"""Actions as a person writes them in a table: a number, a name, or a list of channels."""

from contextlib import suppress

import numpy as np
import pandas as pd

from usn.data.value import Demonstrations
from usn.formats.cells import parse_numbers, trimmed
from usn.formats.interpret.action_names import name_key
from usn.formats.source import BadCell


def counts(cells: pd.Series) -> np.ndarray:
    """Whole numbers from 0, and -1 for anything else."""
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    is_count = (numbers >= 0) & (numbers < 2**53) & (numbers == numbers.round())
    return np.where(is_count, numbers, -1).astype(np.int64)


def vectors(cells: pd.Series, width: int, kind: np.dtype) -> np.ndarray:
    """(n, width), with NaN in the first row that is not so many numbers."""
    actions = np.zeros((len(cells), width), kind)
    text = trimmed(cells.to_numpy(object))
    with suppress(BadCell), np.errstate(over="ignore"):
        if (numbers := parse_numbers(text)).shape == actions.shape:
            return numbers.astype(actions.dtype)
    # Cell by cell, to find the odd one, or because they are written in several ways.
    for row in range(len(text)):
        try:
            actions[row] = parse_numbers(text[row : row + 1]).reshape(actions.shape[1])
        except (BadCell, ValueError):
            actions[row] = np.nan
            break
    return actions


def names_of(demonstrations: Demonstrations) -> tuple[str, ...]:
    return demonstrations.action_names or demonstrations.action_space.names or ()


def label_numbers(cells: pd.Series, demonstrations: Demonstrations) -> np.ndarray:
    """Names come first: where the labels were 1, 2 and 3, those are the names of 0, 1 and 2."""
    names = pd.Series(names_of(demonstrations), dtype="string")
    values = pd.Index(pd.to_numeric(names, errors="coerce"))
    if len(names) and values.notna().all() and values.is_unique:
        return values.get_indexer(pd.Index(pd.to_numeric(cells, errors="coerce")))
    by_key = {name_key(name): number for number, name in enumerate(names)}
    # Our own tables put a quote before a name that a spreadsheet would run.
    keys = ((name_key(cell), name_key(cell.removeprefix("'"))) for cell in cells)
    named = [by_key.get(key, by_key.get(unquoted, -1)) for key, unquoted in keys]
    return np.where(np.array(named) >= 0, named, counts(cells))
