"""How much one import may read. Sizes are checked as declared, before anything is unpacked."""

import math
from collections.abc import Sequence

import numpy as np

from usn.errors import UsnError

GIB = 2**30
MAX_ROWS = 50_000_000
MAX_ARRAY_BYTES = 8 * GIB
MAX_TEXT_BYTES = 1 * GIB

CURE = "Import a part of the recordings."


def check_rows(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise UsnError(f"it has more rows than the limit of {MAX_ROWS:,}. {CURE}")


class SizeBudget:
    """Adds up the unpacked size of the fields that are read; unused ones cost nothing."""

    def __init__(self) -> None:
        self._spent = self._text = 0

    def spend_on_text(self, n_bytes: int) -> None:
        self._text += n_bytes
        if self._text > MAX_TEXT_BYTES:
            raise UsnError(
                f"it holds more text than the limit of {MAX_TEXT_BYTES / GIB:g} GiB. "
                "Save it as Parquet or .npz, or import a part of it."
            )

    def spend(self, name: str, n_bytes: int) -> None:
        self._spent += n_bytes
        if self._spent > MAX_ARRAY_BYTES:
            raise UsnError(
                f"'{name}' brings the unpacked data to {self._spent / GIB:,.1f} GiB, past the "
                f"limit of {MAX_ARRAY_BYTES / GIB:g} GiB. {CURE}"
            )

    def spend_on_array(self, name: str, shape: Sequence[int], dtype: np.dtype) -> None:
        self.spend(name, math.prod(shape) * dtype.itemsize)
        check_rows(shape[0] if shape else 1)
