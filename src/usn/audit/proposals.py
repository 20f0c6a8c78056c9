"""Which rows to ask a person for."""

import numpy as np
import pandas as pd
from sklearn.cluster import kmeans_plusplus

from usn.audit.examples import at_most
from usn.runtime.seeds import random_stream

CANDIDATES = 5000


def propose_rows(features: np.ndarray, rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Rows spread over all kinds of transition, so that a rare action is among them too.

    No label has a say, since most may be wrong. Any leading part of the list is spread as well.
    """
    stream = random_stream(seed, "audit", "proposals")
    candidates = at_most(rows, max(CANDIDATES, 2 * count), stream)
    count = min(count, len(candidates))
    if count == 0:
        return candidates[:0]
    state = int(stream.integers(2**32))
    _, chosen = kmeans_plusplus(features[candidates], count, random_state=state)
    return candidates[pd.unique(chosen)]
