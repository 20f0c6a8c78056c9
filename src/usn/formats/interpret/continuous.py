"""Continuous actions: telling them from discrete ones, and reading their channels."""

from collections.abc import Mapping

import numpy as np

from usn.errors import UsnError
from usn.formats.interpret.fields import Fields
from usn.formats.source import count
from usn.runtime.blocks import row_blocks
from usn.spaces import ActionSpace

# Fractions in so few rows, and of so few kinds, are slips among discrete labels.
STRAY_SHARE, STRAY_ROWS, STRAY_KINDS = 0.05, 2, 20
# Several channels of whole numbers are positions, such as pixels, if one has more values than this.
MOST_CHOICES = 50


def as_channels(fields: Fields, parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """(N, channels), in the narrowest of float32 and float64 that holds every field exactly."""
    kind = np.result_type(np.float32, *(part.dtype for part in parts.values()))
    rows = fields.joined(parts, kind.type)
    return rows.reshape(len(rows), -1).astype(kind, copy=False)


def why_continuous(rows: np.ndarray) -> str | None:
    """The evidence that (N, channels) numbers are continuous, if they plainly are."""
    is_finite = np.isfinite(rows)
    has_fraction = (is_finite & (rows != rows.round())).any(axis=1)
    if n_fractions := int(has_fraction.sum()):
        n_rows = is_finite.any(axis=1).sum()
        is_rare = n_fractions <= max(STRAY_ROWS, STRAY_SHARE * n_rows) and 2 * n_fractions < n_rows
        if not is_rare or len(np.unique(rows[has_fraction], axis=0)) > STRAY_KINDS:
            return "they are not whole numbers"
    if rows.shape[1] > 1 and any(len(np.unique(channel)) > MOST_CHOICES for channel in rows.T):
        return "their whole numbers take too many values to be choices"
    return None


def check_channels(fields: Fields, rows: np.ndarray, space: ActionSpace, origin: str) -> None:
    if rows.shape[1] != space.n:
        raise UsnError(
            f"{fields.title('action')} has {count(rows.shape[1], 'value')} in a row, but the "
            f"actions have {count(space.n, 'channel')} ({origin}). "
            "Choose columns with --map action=NAMES."
        )
    if (is_infinite := np.isinf(rows).any(axis=1)).any() and fields.reading.refuses_missing:
        problem = "is infinite. Correct it, or leave such rows out with --split-at-missing."
        raise fields.error_at("action", is_infinite.argmax(), problem)
    # A policy's output is often recorded before the environment clips it.
    is_inside = np.concatenate([space.contains(rows[own]) for own in row_blocks(rows.shape)])
    if (is_outside := np.isfinite(rows).all(axis=1) & ~is_inside).any():
        fields.notes.append(
            f"Kept {count(is_outside.sum(), 'action')} outside {space.gym} ({origin}); "
            f"the first is at {fields.source.place(int(is_outside.argmax()))}."
        )
