"""The labels that follow from an audit's folder and a person's decisions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from usn.audit.folder import FAULTS, FIXES, TABLE
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.formats.decisions import Decisions
from usn.formats.source import reporting

NO_FAULT = -1


@dataclass(frozen=True)
class Repair:
    """For each step: its label, the id of the fault that set it or NO_FAULT, and the reason."""

    labels: np.ndarray
    faults: np.ndarray
    kinds: np.ndarray


@dataclass(frozen=True)
class Proposals:
    """What an audit would change.

    Attributes:
        table: audit.parquet.
        faults: the `kind` of each and whether it is `applied`, by id.
        fixes: `id`, `episode`, `step` and `action`; None in a folder that lists no faults.
    """

    folder: Path
    table: pd.DataFrame
    faults: pd.DataFrame
    fixes: pd.DataFrame | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / TABLE).is_file():
            raise UsnError(f"{folder} has no {TABLE}. Name the folder that `usn audit` wrote.")
        with reporting(folder / TABLE):
            columns = ["episode", "action", "suggested_action"]
            table = pd.read_parquet(folder / TABLE, columns=columns).astype(np.int64)
        absent = [name for name in (FAULTS, FIXES) if not (folder / name).is_file()]
        if len(absent) == 2:
            return cls(folder, table, pd.DataFrame({"kind": [], "applied": []}), None)
        if absent:
            raise UsnError(f"{folder} has no {absent[0]}. Audit the source again.")
        with reporting(folder / FAULTS):
            kinds = {"id": np.int64, "kind": str, "applied": bool}
            faults = pd.read_csv(folder / FAULTS, usecols=list(kinds), dtype=kinds).set_index("id")
        with reporting(folder / FIXES):
            columns = ["id", "episode", "step", "action"]
            fixes = pd.read_parquet(folder / FIXES, columns=columns).astype(np.int64)
        if faults.index.has_duplicates or not fixes["id"].isin(faults.index).all():
            raise UsnError(
                f"{FAULTS} and {FIXES} in {folder} do not list the same faults. Audit the source "
                "again, and reject a fault with --decisions."
            )
        return cls(folder, table, faults, fixes)

    def are_for(self, recorded: Demonstrations) -> bool:
        return np.array_equal(self.table["action"], recorded.actions) and np.array_equal(
            self.table["episode"], recorded.episodes
        )

    def repair(self, recorded: Demonstrations, decisions: Decisions) -> Repair:
        """A later fault's fix overrules an earlier one's, and a person's own row overrules both."""
        faults, kinds = np.full(len(recorded), NO_FAULT), np.full(len(recorded), "", object)
        if self.fixes is None:
            labels = self.table["suggested_action"].to_numpy(copy=True)
            kinds[:] = "suggestion"
        else:
            is_used = self.faults["applied"].to_dict() | decisions.accepted
            fixes = self.fixes[self.fixes["id"].map(is_used).astype(bool)]
            fixes = fixes.sort_values("id").drop_duplicates(["episode", "step"], keep="last")
            rows, labels = self._rows(fixes, recorded), recorded.actions.astype(np.int64)
            labels[rows], faults[rows] = fixes["action"], fixes["id"]
            kinds[rows] = self.faults.loc[fixes["id"], "kind"]
        if labels.min() < 0 or labels.max() >= recorded.n_actions:
            raise self._misfit()
        rows = decisions.rows
        labels[rows], faults[rows], kinds[rows] = decisions.actions, NO_FAULT, "decision"
        return Repair(labels, faults, kinds)

    def _rows(self, fixes: pd.DataFrame, recorded: Demonstrations) -> np.ndarray:
        steps = pd.MultiIndex.from_arrays([recorded.episodes, recorded.steps])
        rows = steps.get_indexer(pd.MultiIndex.from_frame(fixes[["episode", "step"]]))
        if (rows < 0).any():
            raise self._misfit()
        return rows

    def _misfit(self) -> UsnError:
        return UsnError(
            f"{self.folder} names a step or an action that the source lacks. Audit it again."
        )
