"""What a person decides: faults to accept or reject, actions to set and episodes to drop."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats.files import is_data
from usn.formats.interpret.action_names import name_key
from usn.formats.source import quote
from usn.repair.action_cells import counts
from usn.repair.audit_folder import CHECKLIST, DECISIONS, FAULTS, SUMMARY
from usn.repair.episodes import EpisodeIds
from usn.repair.recordings import Recordings
from usn.repair.tables import COLUMNS, read_cells
from usn.repair.trusted_rows import LABEL, episodes_named, locate_trusted, read_rows

ACCEPT, REJECT, DROP = "accept", "reject", "drop"
_WORDS = {"": "", LABEL: LABEL, ACCEPT: ACCEPT, REJECT: REJECT, DROP: DROP}
_WORDS |= {"accepted": ACCEPT, "rejected": REJECT, "dropped": DROP}


@dataclass(frozen=True)
class Decisions:
    """`accepted` goes by the fault's id. The steps in `rows` are to have the `actions`, but for
    a channel that is NaN. `dropped` are the audit's episode numbers."""

    accepted: dict[int, bool] = field(default_factory=dict)
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    actions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    dropped: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.accepted) + len(self.rows) + len(self.dropped)


def decisions_in(folder: Path) -> list[Path]:
    """The files in an audit's folder in which a person has decided something."""

    def fills(path: Path, column: str) -> bool:
        return path.is_file() and (read_cells(path).get(column, pd.Series()) != "").any()

    edited = [
        folder / n for n, c in [(FAULTS, "decision"), (CHECKLIST, "action")] if fills(folder / n, c)
    ]
    return [*exports_in(folder), *edited]


def exports_in(folder: Path) -> list[Path]:
    return sorted(filter(is_data, folder.glob(DECISIONS)))


def choose_files(folder: Path, given: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The decisions to use, and notes on those that lie in the audit's folder."""
    found = decisions_in(folder)
    if given:
        unused = [str(path) for path in found if path.resolve() not in map(Path.resolve, given)]
        return list(given), [
            f"Did not use {path}, since --decisions names others." for path in unused
        ]
    if len(exports := exports_in(folder)) > 1:
        raise UsnError(
            f"{folder} holds several files of decisions: {quote([path.name for path in exports])}. "
            "Name those that count with --decisions."
        )
    return found, [f"Used the decisions in {path}." for path in found]


def read_decisions(
    paths: Sequence[Path], folder: Path, ids: Collection[int], recordings: Recordings
) -> Decisions:
    """A row with a blank decision or action decides nothing."""
    tables = [_checked(read_rows(path, not (folder / SUMMARY).is_file()), path) for path in paths]
    table = pd.concat([pd.DataFrame(columns=COLUMNS), *tables]).fillna("").astype(str)
    words = table["decision"].map(lambda cell: _WORDS.get(name_key(cell)))
    for place, cell in table.loc[words.isna().to_numpy(), "decision"].items():
        raise UsnError(f"the decision at {place} is {quote([cell])}, not accept, reject or drop.")
    table, recorded = table.assign(decision=words.to_numpy()), recordings.demonstrations

    accepted = _accepted(table[table["decision"].isin([ACCEPT, REJECT])], set(ids))
    whole = partial(EpisodeIds(recorded).whole, files=recordings.episode_files)
    dropped = [n for own in episodes_named(table[table["decision"] == DROP], whole) for n in own]
    # The review page lists a fault's own steps under its id, as trusted rows for a next audit.
    steps = table[(table["action"] != "") & ((table["id"] == "") | (table["decision"] != ""))]
    if steps.empty:
        return Decisions(accepted, dropped=dropped)
    rows, actions, _ = locate_trusted(steps, recorded)
    return Decisions(accepted, rows, actions, dropped)


def _checked(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    has_episode = "source_episode" in table or "episode" in table
    decides = "decision" in table and ("id" in table or has_episode)
    sets = "action" in table and "step" in table and has_episode
    is_stray = ("action" in table and not sets) or ("id" in table and not decides)
    if len(table) and (is_stray or not (decides or sets)):
        raise UsnError(
            f"{path} needs the columns id and decision; or source_episode, step and action; or "
            "source_episode and decision."
        )
    return table


def _accepted(table: pd.DataFrame, ids: set[int]) -> dict[int, bool]:
    accepted: dict[int, bool] = {}
    for number, (place, row) in zip(counts(table["id"]).tolist(), table.iterrows(), strict=True):
        if number not in ids:
            raise UsnError(
                f"the id at {place} is {quote([row['id']])}, which is no fault of this audit. The "
                f"file may be from another audit or data set. Take the ids from this {FAULTS}."
            )
        if accepted.setdefault(number, row["decision"] == ACCEPT) != (row["decision"] == ACCEPT):
            raise UsnError(
                f"the decision at {place} is '{row['decision']}', but an earlier row says the "
                f"opposite of fault {number}. Keep one of them."
            )
    return accepted
