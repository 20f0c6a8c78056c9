"""Tables of trusted rows: an episode, a step and its true action."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.formats.actions import name_key
from usn.formats.cells import parse_numbers, trimmed
from usn.formats.formats import open_source
from usn.formats.names import FALLBACK_NAMES, USUAL_NAMES, normalise
from usn.formats.source import BadCell, Column, Reading, count, quote, reporting
from usn.runtime.files import PathLike

COLUMNS = ("episode", "step", "action")


def read_trusted(path: PathLike) -> pd.DataFrame:
    """The episode, step and action columns of a table, indexed by each row's place in the file."""
    if not Path(path).exists():
        raise UsnError(f"{path} does not exist.")
    with reporting(path):
        source = open_source(Path(path), Reading())
        titles = find_columns(list(source.fields))
        try:
            table = pd.DataFrame({r: as_cells(source.fields[t]()) for r, t in titles.items()})
        except BadCell as error:
            raise UsnError(f"a cell at {source.place(error.row)} {error.problem}") from None
    return table.set_axis([f"{source.place(row)} of {path}" for row in range(len(table))])


def as_cells(column: Column) -> np.ndarray:
    """A cell for each row. A vector is printed, as a text table would have it."""
    values = np.asarray(column)
    if values.ndim == 1 and values.dtype != object:
        return values
    return np.array([_printed(cell) for cell in values], object)


def locate_trusted(
    table: pd.DataFrame, demonstrations: Demonstrations
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a table names and their true actions. A blank action means 'not checked'.

    The actions are (n,) labels, or (n, channels) floats if they are continuous.
    """
    titles = find_columns([str(title) for title in table.columns])
    cells = table.rename(columns=str)[list(titles.values())].set_axis(COLUMNS, axis=1)
    cells = cells.assign(action=as_cells(cells["action"].to_numpy()))
    cells = cells.astype("string").apply(lambda column: column.str.strip()).fillna("")
    cells = cells[cells["action"] != ""]
    if cells.empty:
        raise UsnError("no trusted row has an action. Fill in the 'action' column.")

    def refuse(is_bad: np.ndarray, column: str, problem: Callable[[int], str]) -> None:
        if is_bad.any():
            row = int(is_bad.argmax())
            place = cells.index[row]
            where = place if isinstance(place, str) else f"trusted row {place}"
            raise UsnError(
                f"the {column} at {where} is {quote([cells[column].iloc[row]])}, {problem(row)}"
            )

    episodes, steps = counts(cells["episode"]), counts(cells["step"])
    last = demonstrations.n_episodes - 1
    refuse(
        (episodes < 0) | (episodes > last),
        "episode",
        lambda _: f"but episodes count from 0 to {last}, as in audit.parquet.",
    )
    lengths = np.bincount(demonstrations.episodes)[episodes]
    refuse(
        (steps < 0) | (steps >= lengths),
        "step",
        lambda row: f"but episode {episodes[row]} has steps 0 to {lengths[row] - 1}.",
    )
    if demonstrations.is_continuous:
        actions = _channels(cells["action"], demonstrations)
        wanted = count(demonstrations.n_actions, "number")
        refuse(
            ~np.isfinite(actions).all(axis=1),
            "action",
            lambda _: f"not a list of {wanted}, with one for each channel.",
        )
    else:
        actions = _action_numbers(cells["action"], demonstrations)
        names = _names(demonstrations)
        choices = f"one of {quote(names)} or " if names else ""
        refuse(
            (actions < 0) | (actions >= demonstrations.n_actions),
            "action",
            lambda _: f"not {choices}a number from 0 to {demonstrations.n_actions - 1}.",
        )
    rows, first, same = np.unique(
        demonstrations.first_rows[episodes] + steps, return_index=True, return_inverse=True
    )
    refuse(
        (actions != actions[first][same]).reshape(len(actions), -1).any(axis=1),
        "action",
        lambda _: "but an earlier row gives that step another action. Keep one of them.",
    )
    return rows, actions[first]


def find_columns(titles: list[str]) -> dict[str, str]:
    if titles == ["0", "1", "2"]:
        return dict(zip(COLUMNS, titles, strict=True))
    plain = pd.Series([normalise(title) for title in titles], index=titles, dtype="string")
    found = {}
    for role in COLUMNS:
        matches = [plain[plain.str.fullmatch(n[role])] for n in (USUAL_NAMES, FALLBACK_NAMES)]
        match = matches[0] if len(matches[0]) else matches[1]
        if len(match) != 1:
            raise UsnError(
                f"trusted rows need one column each for episode, step and action, and "
                f"{len(match) or 'none'} of {quote(titles)} could be the {role}. Rename them."
            )
        found[role] = str(match.index[0])
    return found


def counts(cells: pd.Series) -> np.ndarray:
    """Whole numbers from 0, and -1 for anything else."""
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    is_count = (numbers >= 0) & (numbers < 2**53) & (numbers == numbers.round())
    return np.where(is_count, numbers, -1).astype(np.int64)


def _printed(cell: object) -> object:
    if not isinstance(cell, list | tuple | np.ndarray):
        return cell
    values = np.ravel(np.array(cell, object)).tolist()
    return "" if pd.isna(values).all() else f"[{', '.join(map(str, values))}]"


def _channels(cells: pd.Series, demonstrations: Demonstrations) -> np.ndarray:
    """(n, channels), with NaN in the first row that is not one number for each channel."""
    actions = np.zeros((len(cells), demonstrations.n_actions), demonstrations.actions.dtype)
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


def _names(demonstrations: Demonstrations) -> tuple[str, ...]:
    return demonstrations.action_names or demonstrations.action_space.names or ()


def _action_numbers(cells: pd.Series, demonstrations: Demonstrations) -> np.ndarray:
    """Names come first: where the labels were 1, 2 and 3, those are the names of 0, 1 and 2."""
    names = pd.Series(_names(demonstrations), dtype="string")
    values = pd.Index(pd.to_numeric(names, errors="coerce"))
    if len(names) and values.notna().all() and values.is_unique:
        return values.get_indexer(pd.Index(pd.to_numeric(cells, errors="coerce")))
    by_key = {name_key(name): number for number, name in enumerate(names)}
    # Our own tables put a quote before a name that a spreadsheet would run.
    keys = ((name_key(cell), name_key(cell.removeprefix("'"))) for cell in cells)
    named = [by_key.get(key, by_key.get(unquoted, -1)) for key, unquoted in keys]
    return np.where(np.array(named) >= 0, named, counts(cells))
