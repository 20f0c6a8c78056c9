"""Labels are stored apart from their recordings; a digest ties the two together.

A table of labels has a row for each (rate, seed) cell, with a label for each row of the clean
recording. Where the noise drops rows, `kept` marks the others, and a dropped row's label is 0.
A step with no label has -1. Annotators' own labels are in `annotations`, flattened.

Faults of continuous actions may also add rows. Their `labels` are the faulty recording's own,
flattened; `rows` gives the clean row whose observation each has, and `is_added` marks the new ones.
"""

from hashlib import sha256
from typing import TYPE_CHECKING, Any

from usn.errors import UsnError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from usn.data.value import Demonstrations

ARRAY_COLUMNS = ["labels", "kept", "rows", "is_added", "annotations"]


def recordings_digest(demonstrations: "Demonstrations") -> str:
    digest = sha256(demonstrations.observations.ravel().data)
    digest.update(demonstrations.actions.astype(demonstrations.action_space.label_dtype).tobytes())
    return digest.hexdigest()[:16]


def kept_rows(cell: Any) -> "np.ndarray":
    """The rows of the clean recording that one cell's noise left."""
    import numpy as np

    if hasattr(cell, "rows"):
        return cell.rows
    return np.flatnonzero(cell.kept) if hasattr(cell, "kept") else np.arange(len(cell.labels))


def logged_labels(cell: Any, stored: "np.ndarray | None" = None) -> "np.ndarray":
    """A label for each of `kept_rows`, from the cell's own or from others `stored` like them."""
    stored = cell.labels if stored is None else stored
    return stored.reshape(len(cell.rows), -1) if hasattr(cell, "rows") else stored[kept_rows(cell)]


def stored_labels(cell: Any, logged: "np.ndarray") -> "np.ndarray":
    """The inverse of `logged_labels`."""
    import numpy as np

    if hasattr(cell, "rows"):
        return logged.astype(cell.labels.dtype).ravel()
    stored = np.zeros_like(cell.labels)
    stored[kept_rows(cell)] = logged
    return stored


def check_labels_belong(labels: "pd.DataFrame", demonstrations: "Demonstrations") -> None:
    if (labels["recordings"] != recordings_digest(demonstrations)).any():
        raise UsnError(
            "the noisy labels were made for other recordings than the latest. "
            "Run the noise_injection pipeline again."
        )
