"""What a recording comes to, with the fixes that are to be made."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from usn.data.value import Demonstrations
from usn.repair.conversions import ACTION, STATE

# In place of a fault's id.
NO_FAULT, DECISION = -1, -2


@dataclass(frozen=True)
class Repair:
    """The labels and the states, and what set them.

    Attributes:
        revised: has the labels and the new states, and as missing what the copy still lacks.
        old: by stream, the values as they were, with NaN for a missing one.
        by_row: by stream, (N,) the id of the fault that converts or fills each row.
        cells: the positions, among the flattened labels, that were set. Of two, the later counts.
        faults: for each of those, the id of the fault that set it.
        kinds: the reason that each id stands for.
    """

    labels: np.ndarray
    cells: np.ndarray
    faults: np.ndarray
    kinds: Mapping[int, str]
    revised: Demonstrations
    old: Mapping[str, np.ndarray]
    by_row: Mapping[str, np.ndarray]

    @property
    def changes_states(self) -> bool:
        return self.revised.observations is not self.old[STATE]

    def faults_at(self, cells: np.ndarray) -> np.ndarray:
        setters = pd.Series(self.faults, self.cells)
        last = setters[~setters.index.duplicated(keep="last")]
        found = last.reindex(cells, fill_value=NO_FAULT).to_numpy()
        return np.where(found == NO_FAULT, self.by_row[ACTION][cells // self.labels[0].size], found)
