"""Tables that give steps their true actions, for `usn audit --trusted` and `usn apply`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.interpret.action_names import name_key
from usn.formats.source import count, quote
from usn.repair.action_cells import counts, label_numbers, names_of, vectors
from usn.repair.audit_folder import CHECKLIST, FIRST_ID
from usn.repair.episodes import EpisodeIds
from usn.repair.tables import COLUMNS, cells_of, read_cells
from usn.repair.trusted import Trusted
from usn.runtime.files import PathLike

# In the place of a decision: the row was asked for, and answered without a look at its label.
LABEL = "label"


def read_trusted(*paths: PathLike) -> pd.DataFrame:
    """One or more tables of episode, step and action, indexed by each row's place in its file."""
    tables = [read_rows(Path(path)) for path in paths]
    for table, path in zip(tables, paths, strict=True):
        _require_steps(table, f"{path}: ")
    return pd.concat(map(_with_decisions, tables) if len(tables) > 1 else tables).fillna("")


def read_rows(path: Path, counts_episodes: bool = False) -> pd.DataFrame:
    """With `counts_episodes`, a bare `episode` is known to be the audit's number."""
    table = read_cells(path)
    if "episode" in table and "source_episode" not in table:
        # So it is in the checklists and the page's exports of format 2.
        ids = counts(table["id"]) if "id" in table and "decision" in table else np.empty(0)
        if counts_episodes or path.name == CHECKLIST or ((ids >= 0) & (ids < FIRST_ID)).any():
            table["episode"] = table["episode"].str.replace(r"^(?=\d)", "@", regex=True)
    return table


def locate_trusted(table: pd.DataFrame, recorded: Demonstrations) -> Trusted:
    """A blank action means 'not checked'."""
    _require_steps(cells := cells_of(table), "")
    cells = _with_decisions(cells).reindex(columns=COLUMNS, fill_value="")
    if (cells := cells[cells["action"] != ""]).empty:
        raise UsnError("no trusted row has an action. Fill in the 'action' column.")

    def refuse(is_bad: np.ndarray, column: str, problem: Callable[[int], str]) -> None:
        if is_bad.any():
            row = int(is_bad.argmax())
            cell = quote([cells[column].iloc[row]])
            raise UsnError(f"the {column} at {cells.index[row]} is {cell}, {problem(row)}")

    ids, steps = EpisodeIds(recorded), counts(cells["step"])
    episodes = np.array(episodes_named(cells, ids.one))
    lengths = recorded.lengths[episodes]
    refuse(
        (steps < 0) | (steps >= lengths),
        "step",
        lambda row: f"but episode {ids.name(episodes[row])} has steps 0 to {lengths[row] - 1}.",
    )
    actions = (_channels if recorded.is_continuous else _labels)(cells, recorded, refuse)
    by_row = pd.DataFrame(actions).groupby(rows := recorded.first_rows[episodes] + steps)
    refuse(
        ((by_row.transform("first") != actions) & ~np.isnan(actions)).any(axis=1).to_numpy(),
        "action",
        lambda _: "but an earlier row gives that step another action. Keep one of them.",
    )
    merged = by_row.first().to_numpy(actions.dtype)
    is_sample = cells["decision"].str.lower() == LABEL
    return Trusted(
        np.unique(rows),
        merged if recorded.is_continuous else merged[:, 0],
        is_sample.groupby(rows).any().to_numpy(bool),
    )


def episodes_named(cells: pd.DataFrame, find: Callable[[str, str], object]) -> list:
    """What `find` makes of each row's `source_episode` and `episode`."""
    pairs, found = (
        list(zip(cells["source_episode"], cells["episode"], strict=True)),
        dict[tuple, object](),
    )
    for place, pair in zip(cells.index, pairs, strict=True):
        try:
            found[pair] = found[pair] if pair in found else find(*pair)
        except UsnError as error:
            raise UsnError(
                f"the episode at {place} is {quote([pair[0] or pair[1]])}, {error}"
            ) from None
    return [found[pair] for pair in pairs]


def _with_decisions(table: pd.DataFrame) -> pd.DataFrame:
    """A table that decides nothing is a plain sample."""
    return table if "decision" in table else table.assign(decision=LABEL)


def _require_steps(table: pd.DataFrame, prefix: str) -> None:
    absent = [name for name in ("step", "action") if name not in table]
    absent += ["episode"] * table.columns.intersection(["source_episode", "episode"]).empty
    if absent and len(table):
        raise UsnError(
            f"{prefix}trusted rows need the columns source_episode, step and action, and none "
            f"could be the {absent[0]}. Rename them."
        )


def _labels(cells: pd.DataFrame, recorded: Demonstrations, refuse: Callable) -> np.ndarray:
    labels, names = label_numbers(cells["action"], recorded), names_of(recorded)
    choices = f"one of {quote(names)} or " if names else ""
    refuse(
        (labels < 0) | (labels >= recorded.n_actions),
        "action",
        lambda _: f"not {choices}a number from 0 to {recorded.n_actions - 1}.",
    )
    return labels[:, None]


def _channels(cells: pd.DataFrame, recorded: Demonstrations, refuse: Callable) -> np.ndarray:
    """A row with a `channel`, by name or number, gives that one alone."""
    width, kind = recorded.n_actions, recorded.actions.dtype
    is_single = (cells["channel"] != "").to_numpy(bool)
    by_name = {name_key(name): at for at, name in enumerate(recorded.label_names)}
    named = cells["channel"].map(lambda cell: by_name.get(name_key(cell.removeprefix("'")), -1))
    channels = np.where((numbers := counts(cells["channel"])) >= 0, numbers, named.to_numpy(int))
    refuse(
        is_single & ((channels < 0) | (channels >= width)),
        "channel",
        lambda _: f"not one of {quote(recorded.label_names)} or a number from 0 to {width - 1}.",
    )
    actions = np.full((len(cells), width), np.nan, kind)
    actions[~is_single] = vectors(cells["action"][~is_single], width, kind)
    actions[is_single, channels[is_single]] = vectors(cells["action"][is_single], 1, kind)[:, 0]
    wanted = f"a list of {count(width, 'number')}, with one for each channel"
    refuse(
        np.isfinite(actions).sum(axis=1) != np.where(is_single, 1, width),
        "action",
        lambda row: f"not {'a number' if is_single[row] else wanted}.",
    )
    return actions
