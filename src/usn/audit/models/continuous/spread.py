"""How far off the model usually is at each row. Faults must not widen it."""

import numpy as np
import pandas as pd
from scipy import ndimage

from usn.audit.models.continuous.couplings import STRIDE
from usn.audit.models.continuous.motion import Motion

QUANTILES = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99)


def circumstances(motion: Motion, predicted: np.ndarray) -> list[np.ndarray]:
    """(N,) each, for one channel. It errs more in fast motion, where a joint stalls or a command
    has no effect, and where an episode cuts the window."""
    steps = np.abs(np.diff(predicted, append=0)) * (motion.rows_after > 1)
    activity = ndimage.uniform_filter1d(steps, STRIDE + 1)
    return [activity, predicted, motion.rows_after, motion.rows_before]


class Spread:
    """The scale of one channel's Laplace errors, as a product of a factor for each circumstance.

    Args:
        errors: (n,) sizes, in rows that are taken for sound.
        least: what matters at all. A simulator is exact, and rounding is no fault.
    """

    def __init__(self, given: list[np.ndarray], errors: np.ndarray, least: float) -> None:
        left, self._least, self._curves = np.maximum(errors / np.log(2), least), least, []
        for values in given:
            bins = np.searchsorted(np.quantile(values, QUANTILES), values)
            curve = pd.DataFrame({"at": values, "factor": left}).groupby(bins).median().to_numpy().T
            self._curves.append(curve)
            left = left / np.interp(values, *curve)

    def __call__(self, given: list[np.ndarray]) -> np.ndarray:
        factors = [
            np.interp(values, *curve) for values, curve in zip(given, self._curves, strict=True)
        ]
        # Faster than any usual motion, the error grows in step with the speed.
        beyond = np.maximum(given[0] / max(self._curves[0][0, -1], self._least), 1)
        return np.maximum(np.prod(factors, axis=0) * beyond, self._least)
