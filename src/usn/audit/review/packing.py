"""Arrays as text that a page can read back without parsing each number."""

from base64 import b64encode
from typing import Any

import numpy as np

LEVELS = 2**16 - 1


def packed(values: np.ndarray, kind: str) -> str:
    """Column after column, as little-endian numbers of a NumPy kind such as `f4`."""
    return b64encode(np.ascontiguousarray(values.T, f"<{kind}").data).decode()


def quantised(values: np.ndarray) -> dict[str, Any]:
    """(n, columns) in two bytes each, which is finer than any screen."""
    low = values.min(axis=0).astype(np.float64)
    step = (values.max(axis=0) - low) / LEVELS
    levels = np.rint((values - low) / np.where(step > 0, step, 1))
    return {"levels": packed(levels, "u2"), "low": low.tolist(), "step": step.tolist()}
