"""Labels are stored apart from their recordings; a digest ties the two together."""

from hashlib import sha256
from typing import TYPE_CHECKING

from usn.errors import UsnError

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations


def recordings_digest(demonstrations: "Demonstrations") -> str:
    digest = sha256(demonstrations.observations.ravel().data)
    digest.update(demonstrations.actions.astype("int64").tobytes())
    return digest.hexdigest()[:16]


def check_labels_belong(labels: "pd.DataFrame", demonstrations: "Demonstrations") -> None:
    if (labels["recordings"] != recordings_digest(demonstrations)).any():
        raise UsnError(
            "the noisy labels were made for other recordings than the latest. "
            "Run the noise_injection pipeline again."
        )
