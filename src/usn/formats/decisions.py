"""Tables of decisions: faults that a person accepts or rejects, and actions that they set."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.formats import trusted_rows
from usn.formats.actions import name_key
from usn.formats.formats import open_source
from usn.formats.names import FALLBACK_NAMES, USUAL_NAMES, normalise
from usn.formats.source import BadCell, NoRows, Reading, quote, reporting

_TITLES = {"id": ("id", "fault_id", "fault"), "decision": ("decision", "decisions")}
_ACTION = re.compile(f"{USUAL_NAMES['action']}|{FALLBACK_NAMES['action']}")
_ACCEPTS = {"accept": True, "accepted": True, "reject": False, "rejected": False}
_WITHOUT_HEADER = {2: ("id", "decision"), 3: trusted_rows.COLUMNS}
_NEEDS = "It needs the columns id and decision, or episode, step and action, or all five."


@dataclass(frozen=True)
class Decisions:
    """`accepted` goes by the fault's id. The steps in `rows` are to have the labels `actions`."""

    accepted: dict[int, bool] = field(default_factory=dict)
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    actions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.accepted) + len(self.rows)


def read_decisions(path: Path, ids: Collection[int], demonstrations: Demonstrations) -> Decisions:
    """A row with a blank decision or action decides nothing."""
    if not path.is_file():
        raise UsnError(f"{path} does not exist.")
    with reporting(path):
        table = _read_table(path)
    accepted = _accepted(table, set(ids)) if "decision" in table else {}
    if "decision" in table:
        # The review page lists a fault's own steps under its id, as trusted rows for a next audit.
        table = table[(table["id"] == "") | (table["decision"] != "")]
    if "action" not in table or (table["action"] == "").all():
        return Decisions(accepted)
    rows = table[list(trusted_rows.COLUMNS)]
    return Decisions(accepted, *trusted_rows.locate_trusted(rows, demonstrations))


def _read_table(path: Path) -> pd.DataFrame:
    """The columns that matter, as text, indexed by each row's place in the file."""
    try:
        source = open_source(path, Reading())
    except NoRows:
        if not _is_only_a_header(path):
            raise
        return pd.DataFrame()
    titles = _find_columns(list(source.fields))
    try:
        table = pd.DataFrame(
            {role: trusted_rows.as_cells(source.fields[t]()) for role, t in titles.items()}
        )
    except BadCell as error:
        raise UsnError(f"a cell at {source.place(error.row)} {error.problem}") from None
    table = table.astype("string").fillna("").apply(lambda column: column.str.strip())
    return table.set_axis([f"{source.place(row)} of {path}" for row in range(len(table))])


def _is_only_a_header(path: Path) -> bool:
    """As a review that decided nothing leaves it."""
    return re.search(rb"(?i)decision|action", path.read_bytes()) is not None


def _find_columns(titles: list[str]) -> dict[str, str]:
    if all(map(str.isdigit, titles)) and len(titles) in _WITHOUT_HEADER:
        return dict(zip(_WITHOUT_HEADER[len(titles)], titles, strict=True))
    found = {
        role: title for role, own in _TITLES.items() for title in titles if normalise(title) in own
    }
    # A copy of faults.csv has an episode too, so only an action asks for the other two.
    if any(_ACTION.fullmatch(normalise(title)) for title in titles):
        try:
            found |= trusted_rows.find_columns(titles)
        except UsnError:
            found = {}
    if not found or ("decision" in found) != ("id" in found):
        raise UsnError(f"its columns are {quote(titles)}. {_NEEDS}")
    return found


def _accepted(table: pd.DataFrame, ids: set[int]) -> dict[int, bool]:
    table = table[table["decision"] != ""]
    accepted: dict[int, bool] = {}
    numbers = trusted_rows.counts(table["id"]).tolist()
    for number, (place, row) in zip(numbers, table.iterrows(), strict=True):
        word = row["decision"]
        if (accepts := _ACCEPTS.get(name_key(word))) is None:
            raise UsnError(f"the decision at {place} is {quote([word])}, not accept or reject.")
        if number not in ids:
            known = f"has the ids {min(ids)} to {max(ids)}" if ids else "lists no fault"
            raise UsnError(
                f"the id at {place} is {quote([row['id']])}, but the audit {known}. "
                "Take the ids from this audit's faults.csv."
            )
        if accepted.setdefault(number, accepts) != accepts:
            raise UsnError(
                f"the decision at {place} is {quote([word])}, but an earlier row says the "
                f"opposite of fault {number}. Keep one of them."
            )
    return accepted
