"""Standing in for values that are blank, NaN or infinite, so that an audit can go on."""

import numpy as np
import pandas as pd


def has_empty_column(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and not np.isfinite(values).any(axis=0).all()


def with_stand_ins(
    values: np.ndarray, episodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """(N, columns) values, each missing one replaced by its episode's last before it, or else its
    first after; and where those are, if anywhere. A mean would suit no switch or angle."""
    if values.dtype.kind != "f" or not (is_missing := ~np.isfinite(values)).any():
        return values, None
    values = values.copy()
    for column in np.flatnonzero(is_missing.any(axis=0)):
        own = pd.Series(values[:, column]).mask(is_missing[:, column])
        values[:, column] = own.groupby(episodes).ffill().bfill().ffill()
    return values, is_missing
