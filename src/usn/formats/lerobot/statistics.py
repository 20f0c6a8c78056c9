"""The statistics that LeRobot keeps of each feature, and normalises it by."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

USUAL = ("min", "max", "mean", "std", "count")
_QUANTILE = re.compile(r"q\d\d")
# LeRobot sums in float32, and some writers divide a variance by n - 1.
_SHARE_OF_SPREAD = {"min": 0.01, "max": 0.01, "mean": 0.01, "std": 0.1}
_SHARE_OF_SIZE = {"min": 1e-4, "max": 1e-4, "mean": 1e-3, "std": 5e-3}


def statistics_of(values: np.ndarray, wanted: Iterable[str] = USUAL) -> dict[str, np.ndarray]:
    """Of (N, ...) values, those of the wanted statistics that LeRobot defines."""
    values = values[:, None] if values.ndim == 1 else values
    found = {
        "min": values.min(axis=0),
        "max": values.max(axis=0),
        "mean": values.mean(axis=0, dtype=np.float64),
        "std": values.std(axis=0, dtype=np.float64),
        "count": np.array([len(values)]),
    }
    if quantiles := [name for name in wanted if _QUANTILE.fullmatch(name)]:
        shares = [int(name[1:]) / 100 for name in quantiles]
        found |= zip(quantiles, np.quantile(values.astype(float), shares, axis=0), strict=True)
    return {name: found[name] for name in wanted if name in found}


def are_stale(claimed: Mapping[str, Any], values: np.ndarray) -> bool:
    """Whether statistics differ from those of the values by more than rounding."""
    found = {name: own.ravel().astype(float) for name, own in statistics_of(values).items()}
    size = np.maximum(np.abs(found["min"]), np.abs(found["max"]))
    for name in _SHARE_OF_SPREAD.keys() & claimed.keys():
        allowed = _SHARE_OF_SPREAD[name] * found["std"] + _SHARE_OF_SIZE[name] * size + 1e-6
        try:
            claim = np.array(claimed[name], float).reshape(found[name].shape)
        except (TypeError, ValueError):
            return True
        if (~(np.abs(claim - found[name]) <= allowed) & np.isfinite(allowed)).any():
            return True
    return False


def rows_by_episode(episodes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(episodes, kind="stable")
    numbers, firsts = np.unique(episodes[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=True))
