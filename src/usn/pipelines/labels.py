"""Labels are stored apart from their recordings; a digest ties the two together.

A table of labels has a row for each (rate, seed) cell, with a label for each row of the clean
recording. Where the noise drops rows, `kept` marks the others, and a dropped row's label is 0.
"""

from hashlib import sha256
from typing import TYPE_CHECKING, Any

from usn.errors import UsnError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from usn.demonstrations.value import Demonstrations


def recordings_digest(demonstrations: "Demonstrations") -> str:
    digest = sha256(demonstrations.observations.ravel().data)
    digest.update(demonstrations.actions.astype("int64").tobytes())
    return digest.hexdigest()[:16]


def kept_rows(cell: Any) -> "np.ndarray":
    """The rows of the clean recording that one cell's noise left."""
    import numpy as np

    return np.flatnonzero(cell.kept) if hasattr(cell, "kept") else np.arange(len(cell.labels))


def check_labels_belong(labels: "pd.DataFrame", demonstrations: "Demonstrations") -> None:
    if (labels["recordings"] != recordings_digest(demonstrations)).any():
        raise UsnError(
            "the noisy labels were made for other recordings than the latest. "
            "Run the noise_injection pipeline again."
        )
