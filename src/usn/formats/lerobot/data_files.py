"""The rows of a LeRobot folder."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.errors import UsnError
from usn.formats.arrow_columns import to_numpy, unpacked_size
from usn.formats.limits import SizeBudget, check_rows
from usn.formats.source import (
    BadCell,
    natural_key,
    quote,
    reporting,
)


class DataFiles:
    """The Parquet files under `data/` that have rows, as one table."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.footers, self._names = folder, dict[Path, pq.FileMetaData](), list[str]()
        for path in sorted((folder / "data").rglob("[!.]*.parquet"), key=natural_key):
            with reporting(name := path.relative_to(folder).as_posix()):
                if (footer := pq.read_metadata(path)).num_rows:
                    self.footers[path] = footer
                    self._names.append(name)
        if not self.footers:
            raise UsnError("it is a LeRobot folder with no rows under data/. Copy it again.")
        self.lengths = [footer.num_rows for footer in self.footers.values()]
        self._starts = [0, *accumulate(self.lengths)]
        check_rows(self._starts[-1])
        self.schema = pq.read_schema(next(iter(self.footers)))

    def place(self, row: int) -> str:
        at = bisect_right(self._starts, row) - 1
        return f"row {row - self._starts[at]} of {self._names[at]}"

    def read(self, keys: Sequence[str], budget: SizeBudget) -> dict[str, np.ndarray]:
        """All at once, since opening thousands of files takes longer than reading them."""
        for key in keys:
            budget.spend(key, sum(unpacked_size(footer, key) for footer in self.footers.values()))
        tables = []
        for name, (path, footer) in zip(self._names, self.footers.items(), strict=True):
            with (
                reporting(name),
                pq.ParquetFile(path, metadata=footer, page_checksum_verification=True) as file,
            ):
                tables.append(table := file.read(keys, use_threads=False))
                if absent := [key for key in keys if key not in table.column_names]:
                    raise UsnError(f"it lacks {quote(absent)}. Correct or remove that file.")
        return {key: self._joined(key, [table[key] for table in tables]) for key in keys}

    def _joined(self, key: str, pieces: list[pa.ChunkedArray]) -> np.ndarray:
        try:
            joined = pa.concat_tables(
                [pa.table({key: piece}) for piece in pieces], promote_options="permissive"
            )
            return to_numpy(joined[key].combine_chunks())
        except BadCell as error:
            raise UsnError(f"{quote([key])} at {self.place(error.row)} {error.problem}") from None
        except pa.ArrowTypeError as error:
            raise UsnError(f"the files disagree on what {quote([key])} holds ({error}).") from error


def rows_by_episode(episodes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(episodes, kind="stable")
    numbers, firsts = np.unique(episodes[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=True))
