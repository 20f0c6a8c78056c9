"""The rows of a LeRobot folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from usn.errors import UsnError
from usn.formats.arrow_columns import to_numpy
from usn.formats.limits import SizeBudget
from usn.formats.parquet_files import ParquetFiles
from usn.formats.source import BadCell, natural_key, quote


class DataFiles(ParquetFiles):
    """The Parquet files under `data/` that have rows, as one table."""

    def __init__(self, folder: Path, budget: SizeBudget) -> None:
        paths = sorted((folder / "data").rglob("[!.]*.parquet"), key=natural_key)
        super().__init__(paths, budget, {own: own.relative_to(folder).as_posix() for own in paths})
        if not self.n_rows:
            raise UsnError("it is a LeRobot folder with no rows under data/. Copy it again.")
        self._stops = np.cumsum(list(self.lengths.values()))

    def place(self, row: int) -> str:
        path = self.paths[at := np.searchsorted(self._stops, row, side="right")]
        return f"row {row - self._stops[at] + self.lengths[path]} of {self.names[path]}"

    def read(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        """All at once, since opening thousands of files takes longer than reading them."""
        found = self.numbers(keys)
        return {key: found[key] if key in found else self._irregular(key) for key in keys}

    def _irregular(self, key: str) -> np.ndarray:
        try:
            return to_numpy(self.column(key))
        except BadCell as error:
            raise UsnError(f"{quote([key])} at {self.place(error.row)} {error.problem}") from None
        except pa.ArrowTypeError as error:
            raise UsnError(f"the files disagree on what {quote([key])} holds ({error}).") from error


def rows_by_episode(episodes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(episodes, kind="stable")
    rising = episodes[order]
    runs = np.split(order, np.flatnonzero(rising[1:] != rising[:-1]) + 1)
    return {episodes[own[0]].item(): own for own in runs if len(own)}
