"""Values so far from the rest of their column that they would set its scale alone."""

import numpy as np

from usn.runtime.blocks import row_blocks

# An outlier is this many times as far from the median as all but the farthest 1% of its column.
FAR = 50
USUAL_SHARE = 0.99
# Networks see it at this multiple of the farthest other value, so that it still stands out.
HEADROOM = 2


def outlier_bounds(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (N, F) values, the (F,) limits outside which one is an outlier; infinite with none."""
    low, high = np.full((2, observations.shape[1]), [[-np.inf], [np.inf]], np.float32)
    for index, column in enumerate(observations.T):
        centre = np.quantile(column, 0.5, method="lower").astype(np.float64)
        distances = np.subtract(column, centre, dtype=np.float64)
        usual = np.quantile(np.abs(distances, out=distances), USUAL_SHARE, method="lower")
        if usual == 0 and distances.any():
            # A flag that is seldom set is no outlier. Judge by the rows in which it is.
            usual = np.quantile(distances[distances > 0], 0.5, method="lower")
        if (is_far := distances > FAR * usual).any():
            reach = min(HEADROOM * distances[~is_far].max(), FAR * usual)
            low[index], high[index] = centre - reach, centre + reach
    return low, high


def find_outliers(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the outliers among (N, F) values."""
    low, high = outlier_bounds(observations)
    columns = np.flatnonzero(np.isfinite(low) | np.isfinite(high))
    found = [np.empty((0, 2), int)]
    for rows in row_blocks(observations.shape):
        values = observations[rows, columns]
        found.append(np.argwhere((values < low[columns]) | (values > high[columns])))
        found[-1][:, 0] += rows.start
    outliers = np.concatenate(found)
    return outliers[:, 0], columns[outliers[:, 1]]
