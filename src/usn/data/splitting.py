"""Holding episodes out. Neighbouring steps are near copies, so rows are never mixed."""

import numpy as np

from usn.errors import UsnError
from usn.runtime.seeds import random_stream

HELD_OUT_SHARE = 0.2


def hold_out(episodes: np.ndarray, seed: int, share: float = HELD_OUT_SHARE) -> np.ndarray:
    """(N,) true on that share of the episodes, chosen by the seed.

    Where even the shortest episode would leave too little to learn from, it is the last rows.
    """
    if not 0 < share < 1 or len(episodes) < 2:
        raise UsnError(
            f"holding out needs 2 rows and a share in (0, 1); got {len(episodes)} and {share}."
        )
    lengths, most_rows = np.bincount(episodes), (1 + share) / 2 * len(episodes)
    shuffled = random_stream(seed, "held_out_episodes").permutation(len(lengths))
    chosen = shuffled[lengths[shuffled] <= most_rows][: max(1, round(share * len(lengths)))]
    chosen = chosen[lengths[chosen].cumsum() <= most_rows]
    if len(chosen):
        return np.isin(episodes, chosen)
    n_held = np.clip(round(share * len(episodes)), 1, len(episodes) - 1)
    return np.arange(len(episodes)) >= len(episodes) - n_held
