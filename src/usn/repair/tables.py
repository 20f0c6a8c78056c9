"""The tables that a person fills in or edits, as text, however a spreadsheet saved them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats.names import FALLBACK_NAMES, USUAL_NAMES, normalise
from usn.formats.opening import open_format
from usn.formats.source import BadCell, Column, NoRows, Reading, quote, reporting

STEP_COLUMNS = ("episode", "step", "action")
COLUMNS = ("id", "decision", "source_episode", *STEP_COLUMNS, "channel")

_WITHOUT_HEADER = {2: ("id", "decision"), 3: STEP_COLUMNS}
# For each column, patterns for its title, the likelier first.
_TITLES = {
    "id": ["id", "fault(_id)?"],
    "decision": ["decisions?"],
    "source_episode": ["source_episode"],
    **{role: [USUAL_NAMES[role], FALLBACK_NAMES[role]] for role in STEP_COLUMNS},
    "channel": ["channel"],
}


def read_cells(path: Path, titles: dict[str, list[str]] = _TITLES) -> pd.DataFrame:
    """The columns that have one of the `titles`, indexed by each row's place in the file."""
    if not path.is_file():
        raise UsnError(f"{path} does not exist.")
    with reporting(path):
        try:
            source = open_format(path, Reading()).source
        except NoRows:
            # A review that decided nothing leaves a header, and so does an audit with no fault.
            if not re.search(rb"(?i)decision|action|kind", path.read_bytes()):
                raise
            return pd.DataFrame()
        found = find_columns(list(source.fields), titles)
        try:
            table = pd.DataFrame({name: _as_cells(source.fields[t]()) for name, t in found.items()})
        except BadCell as error:
            raise UsnError(f"a cell at {source.place(error.row)} {error.problem}") from None
        if not found:
            raise UsnError(
                f"it needs the columns {quote(list(titles))}, or some of them; it has "
                f"{quote(list(source.fields))}."
            )
    return _as_text(table).set_axis([f"{source.place(row)} of {path}" for row in range(len(table))])


def cells_of(frame: pd.DataFrame) -> pd.DataFrame:
    """As `read_cells`, of a table that is in Python."""
    frame = frame.rename(columns=str)
    found = find_columns(list(frame.columns), _TITLES)
    table = pd.DataFrame({name: _as_cells(frame[t].to_numpy()) for name, t in found.items()})
    places = [own if isinstance(own, str) else f"trusted row {own}" for own in frame.index]
    return _as_text(table).set_axis(places) if found else frame[[]]


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype("string").fillna("").apply(lambda column: column.str.strip())


def find_columns(found: list[str], titles: dict[str, list[str]]) -> dict[str, str]:
    if all(map(str.isdigit, found)) and len(found) in _WITHOUT_HEADER:
        return dict(zip(_WITHOUT_HEADER[len(found)], found, strict=True))
    columns: dict[str, str] = {}
    for name, patterns in titles.items():
        matches = ([t for t in found if re.fullmatch(own, normalise(t))] for own in patterns)
        if len(match := next(filter(None, matches), [])) > 1:
            raise UsnError(f"{quote(match)} could each be the {name}. Rename all but one.")
        columns |= {name: match[0]} if match else {}
    return columns


def _as_cells(column: Column) -> np.ndarray:
    """A cell for each row. A vector is printed, as a text table would have it."""
    values = np.asarray(column)
    if values.ndim == 1 and values.dtype != object:
        return values
    return np.array([_printed(cell) for cell in values], object)


def _printed(cell: object) -> object:
    if not isinstance(cell, list | tuple | np.ndarray):
        return cell
    values = np.ravel(np.array(cell, object)).tolist()
    return "" if pd.isna(values).all() else f"[{', '.join(map(str, values))}]"
