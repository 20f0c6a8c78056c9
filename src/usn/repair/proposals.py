"""The labels that follow from an audit's folder and a person's decisions."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.arrow_columns import to_numpy
from usn.formats.interpret.actions import name_key
from usn.formats.limits import SizeBudget
from usn.formats.parquet_files import ParquetFiles
from usn.formats.source import BadCell, reporting
from usn.repair.audit_folder import FAULTS, FIXES, TABLE, read_faults
from usn.repair.decisions import Decisions

# In place of a fault's id.
NO_FAULT, DECISION = -1, -2
IDLE = "idle"
_SPAN = ["episode", "start", "stop"]


@dataclass(frozen=True)
class Repair:
    """The labels, and what set them.

    Attributes:
        cells: the positions, among the flattened labels, that were set. Of two, the later counts.
        faults: for each of those, the id of the fault that set it.
        kinds: the reason that each id stands for.
    """

    labels: np.ndarray
    cells: np.ndarray
    faults: np.ndarray
    kinds: Mapping[int, str]

    def faults_at(self, cells: np.ndarray) -> np.ndarray:
        setters = pd.Series(self.faults, self.cells)
        last = setters[~setters.index.duplicated(keep="last")]
        return last.reindex(cells, fill_value=NO_FAULT).to_numpy()


@dataclass(frozen=True)
class Proposals:
    """What an audit would change.

    Attributes:
        faults: the rows of faults.csv, by id.
        fixes: `id`, `episode`, `step` and `action`, and the `channel` of a continuous one, in the
            order in which they are made; None in a folder that lists no faults.
    """

    folder: Path
    faults: pd.DataFrame
    fixes: pd.DataFrame | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / TABLE).is_file():
            raise UsnError(f"{folder} has no {TABLE}. Name the folder that `usn audit` wrote.")
        with reporting(folder / TABLE):
            is_continuous = pa.types.is_nested(pq.read_schema(folder / TABLE).field("action").type)
        absent = [name for name in (FAULTS, FIXES) if not (folder / name).is_file()]
        if len(absent) == 2:
            faults = pd.DataFrame({"kind": [], "applied": [], "message": []})
            return cls(folder, faults, None)
        if absent:
            raise UsnError(f"{folder} has no {absent[0]}. Audit the source again.")
        faults = read_faults(folder).set_index("id")
        with reporting(folder / FIXES):
            types: dict[str, type] = dict.fromkeys(["id", "episode", "step", "action"], np.int64)
            types |= {"channel": np.int64, "action": np.float64} if is_continuous else {}
            fixes = pd.read_parquet(folder / FIXES, columns=list(types)).astype(types)
        if faults.index.has_duplicates or not fixes["id"].isin(faults.index).all():
            raise UsnError(
                f"{FAULTS} and {FIXES} in {folder} do not list the same faults. Audit the source "
                "again, and reject a fault with --decisions."
            )
        return cls(folder, faults, fixes)

    @property
    def idle(self) -> pd.DataFrame:
        return self.faults[self.faults["kind"].map(name_key) == IDLE]

    def column(self, name: str) -> np.ndarray:
        """Of audit.parquet. None is kept, since each is as long as the recordings."""
        with reporting(path := self.folder / TABLE):
            values = ParquetFiles([path], SizeBudget()).fields()[name]()
            try:
                values = values if isinstance(values, np.ndarray) else to_numpy(values)
            except BadCell as error:
                raise ValueError(f"row {error.row} {error.problem}") from None
            return values if values.ndim > 1 else pd.Series(values).astype(np.int64).to_numpy()

    def are_for(self, recorded: Demonstrations) -> bool:
        kind = np.float32 if recorded.is_continuous else np.int64
        return np.array_equal(self.column("episode"), recorded.episodes) and np.array_equal(
            self.column("action").astype(kind, copy=False),
            recorded.actions.astype(kind, copy=False),
        )

    def repair(self, recorded: Demonstrations, decisions: Decisions) -> Repair:
        """A later fault's fix overrules an earlier one's, and a person's own row overrules both."""
        labels = np.array(recorded.actions, None if recorded.is_continuous else np.int64, order="C")
        cells = faults = np.empty(0, np.int64)
        if self.fixes is None:
            if (suggested := self.column("suggested_action")).shape != labels.shape:
                raise self._misfit()
            is_changed = suggested != self.column("action")
            labels[is_changed] = suggested[is_changed]
        else:
            is_used = self.faults["applied"].to_dict() | decisions.accepted
            fixes = self.fixes[self.fixes["id"].map(is_used).astype(bool)]
            cells, faults = self._cells(fixes, recorded), fixes["id"].to_numpy()
            is_last = ~pd.Series(cells).duplicated(keep="last").to_numpy()
            np.put(labels, cells[is_last], fixes["action"].to_numpy()[is_last])
        is_inside = recorded.is_continuous or (
            labels.min() >= 0 and labels.max() < recorded.n_actions
        )
        if not (is_inside and np.isfinite(labels).all()):
            raise self._misfit()
        if len(rows := decisions.rows):
            is_set = ~np.isnan(decisions.actions)
            labels[rows] = np.where(is_set, decisions.actions, labels[rows])
            at, *channels = np.nonzero(is_set)
            cells = np.append(cells, np.ravel_multi_index((rows[at], *channels), labels.shape))
            faults = np.append(faults, np.full(len(at), DECISION))
        kinds = self.faults["kind"].to_dict() | {NO_FAULT: "suggestion", DECISION: "decision"}
        return Repair(labels, cells, faults, kinds)

    def rejected_claims(self, decisions: Decisions) -> list[str]:
        """The messages of the metadata faults that are not to be mended."""
        claims = self.faults.loc[self.faults["kind"] == "metadata", "message"]
        return [text for number, text in claims.items() if not decisions.accepted.get(number, True)]

    def idle_faults(self, recorded: Demonstrations, decisions: Decisions) -> np.ndarray:
        """(N,) the id of the idle fault, not rejected, that covers each step; or NO_FAULT."""
        faults = np.full(len(recorded), NO_FAULT)
        first_rows, lengths = recorded.first_rows, recorded.lengths
        spans = self.idle.reindex(columns=_SPAN)
        for number, episode, start, stop in spans.fillna(-1).astype(np.int64).itertuples():
            if not decisions.accepted.get(number, True):
                continue
            if not (0 <= episode < len(lengths) and 0 <= start <= stop <= lengths[episode]):
                raise self._misfit()
            if start > 0 and stop < lengths[episode]:
                raise UsnError(
                    f"fault {number} in {self.folder / FAULTS} is in the middle of its episode, "
                    "and only the ends are trimmed. Reject it with --decisions."
                )
            faults[first_rows[episode] + start : first_rows[episode] + stop] = number
        return faults

    def _cells(self, fixes: pd.DataFrame, recorded: Demonstrations) -> np.ndarray:
        """Each fix's position among the flattened labels."""
        episodes, steps = fixes["episode"].to_numpy(), fixes["step"].to_numpy()
        channels, width = 0, 1
        if recorded.is_continuous:
            channels, width = fixes["channel"].to_numpy(), recorded.n_actions
        lengths = recorded.lengths
        self._check_below(episodes, len(lengths))
        self._check_below(steps, lengths[episodes])
        self._check_below(channels, width)
        return (recorded.first_rows[episodes] + steps) * width + channels

    def _check_below(self, values: np.ndarray | int, limits: np.ndarray | int) -> None:
        if np.any((values < 0) | (values >= limits)):
            raise self._misfit()

    def _misfit(self) -> UsnError:
        return UsnError(
            f"{self.folder} names a step or an action that the source lacks. Audit it again."
        )
