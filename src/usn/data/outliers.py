"""Values so far from the rest of their column that they would set its scale alone."""

import numpy as np

# An outlier is this many times as far from the median as all but the farthest 1% of its column.
FAR = 50
USUAL_SHARE = 0.99
# Networks see it at this multiple of the farthest other value, so that it still stands out.
HEADROOM = 2


def outlier_bounds(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (N, F) values, the (F,) limits outside which one is an outlier; infinite with none."""
    low, high = np.full((2, observations.shape[1]), [[-np.inf], [np.inf]], np.float32)
    for index, column in enumerate(observations.T):
        values = column.astype(np.float64)
        centre = np.quantile(values, 0.5, method="lower")
        distances = np.abs(values - centre)
        usual = np.quantile(distances, USUAL_SHARE, method="lower")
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
    rows, columns = np.nonzero((observations < low) | (observations > high))
    return rows, columns
