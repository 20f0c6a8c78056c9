"""The statistics that LeRobot keeps of each feature, and normalises it by."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from usn.runtime.blocks import row_blocks, rows_at_once

Statistics = Mapping[str, Any]

_QUANTILE = re.compile(r"q\d\d")
# LeRobot sums in float32, and some writers divide a variance by n - 1.
_SHARE_OF_SPREAD = {"min": 0.01, "max": 0.01, "mean": 0.01, "std": 0.1}
_SHARE_OF_SIZE = {"min": 1e-4, "max": 1e-4, "mean": 1e-3, "std": 5e-3}


def statistics_of(values: np.ndarray, like: Statistics) -> dict[str, np.ndarray]:
    """Of (N, ...) values: the usual ones, and the quantiles that `like` has."""
    pooled, quantiles = _pooled(values, like), list(filter(_QUANTILE.fullmatch, like))
    # A long array goes column by column, since it is measured in float64.
    size = rows_at_once(pooled.shape[:1])
    parts = [
        _measured(pooled[:, at : at + size], quantiles) for at in range(0, pooled.shape[1], size)
    ]
    found = {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}
    return found | {"count": np.array([len(values)])}


def _measured(pooled: np.ndarray, quantiles: list[str]) -> dict[str, np.ndarray]:
    """One NaN would make every value that they normalise NaN, so only finite values count."""
    pooled = np.ascontiguousarray(pooled)
    if not np.isfinite(pooled).all():
        columns = [own[np.isfinite(own), None] for own in pooled.reshape(len(pooled), -1).T]
        parts = [_measured(own if len(own) else np.zeros((1, 1)), quantiles) for own in columns]
        return {
            name: np.reshape([own[name] for own in parts], pooled.shape[1:]) for name in parts[0]
        }
    found = {
        "min": pooled.min(axis=0),
        "max": pooled.max(axis=0),
        "mean": pooled.mean(axis=0, dtype=np.float64),
        "std": pooled.std(axis=0, dtype=np.float64),
    }
    if quantiles:
        shares = [int(name[1:]) / 100 for name in quantiles]
        values = np.quantile(pooled.astype(float), shares, axis=0, overwrite_input=True)
        found |= zip(quantiles, values, strict=True)
    return found


def are_stale(claimed: Statistics, values: np.ndarray) -> bool:
    """Whether statistics differ from those of the values by more than rounding."""
    checked = {name: claimed[name] for name in _SHARE_OF_SPREAD.keys() & claimed.keys()}
    found = {
        name: own.ravel().astype(float) for name, own in statistics_of(values, checked).items()
    }
    size = np.maximum(np.abs(found["min"]), np.abs(found["max"]))
    for name, claim in checked.items():
        allowed = _SHARE_OF_SPREAD[name] * found["std"] + _SHARE_OF_SIZE[name] * size + 1e-6
        if (numbers := as_numbers(claim)).size != found[name].size:
            return True
        if not (np.abs(numbers.ravel() - found[name]) <= allowed).all():
            return True
    return False


def refreshed(
    claimed: Statistics, found: Mapping[str, np.ndarray], is_same: np.ndarray | bool = False
) -> dict[str, Any]:
    """The claimed statistics with new values, but for the channels that are the same as before."""
    new = dict(claimed)
    for name in claimed.keys() & found.keys():
        own, old = found[name], as_numbers(claimed[name])
        if old.size == own.size:
            is_kept = np.ravel(is_same) if name != "count" else False
            own = np.where(is_kept, np.ravel(claimed[name]), own.ravel()).reshape(old.shape)
        new[name] = own.tolist()
    return new


def same_channels(before: np.ndarray, after: np.ndarray, like: Statistics) -> np.ndarray | bool:
    if before.shape != after.shape:
        return False
    blocks = ((before[rows], after[rows]) for rows in row_blocks(before.shape))
    are_same = ((old == new) | (np.isnan(old) & np.isnan(new)) for old, new in blocks)
    return np.all([_pooled(is_same, like).all(axis=0) for is_same in are_same], axis=0)


def pooled_quantiles(
    claimed: Statistics, values: np.ndarray, old: Sequence[Statistics], new: Sequence[Statistics]
) -> dict[str, np.ndarray]:
    """Those of a whole set from its `new` episodes', if the claimed ones came so from the `old`.

    LeRobot has taken the episodes' weighted mean, and later their outermost. Others are exact.
    """
    if not (old and new):
        return {}
    exact, found = statistics_of(values, claimed), {}
    for name in filter(_QUANTILE.fullmatch, claimed):
        claim = as_numbers(claimed[name])
        shapes = {as_numbers(own.get(name)).shape for own in (*old, *new)}
        if shapes != {claim.shape} or claim.size != exact[name].size:
            continue
        rivals = [exact[name].reshape(claim.shape), *_poolings(old, name)]
        if best := int(np.argmin([np.abs(rival - claim).sum() for rival in rivals])):
            found[name] = _poolings(new, name)[best - 1]
    return found


def as_numbers(claim: Any) -> np.ndarray:
    """Empty if it is no array of numbers."""
    try:
        return np.array([] if claim is None else claim, float)
    except (TypeError, ValueError):
        return np.empty(0)


def _poolings(episodes: Sequence[Statistics], name: str) -> list[np.ndarray]:
    values = np.array([own[name] for own in episodes], float)
    counts = [as_numbers(own.get("count")).sum() or 1 for own in episodes]
    outermost = np.min if int(name[1:]) <= 50 else np.max
    return [np.average(values, axis=0, weights=counts), outermost(values, axis=0)]


def _pooled(values: np.ndarray, like: Statistics) -> np.ndarray:
    """LeRobot has had statistics for each value of a matrix, and later for each of its columns."""
    size = max((as_numbers(own).size for name, own in like.items() if name != "count"), default=0)
    if values.ndim > 2 and size == values.shape[-1]:
        return values.reshape(-1, size)
    return values[:, None] if values.ndim == 1 else values
