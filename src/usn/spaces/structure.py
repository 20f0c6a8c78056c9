"""Gymnasium's spaces as leaves in order, and as JSON."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from usn.errors import UsnError

Path = tuple[str | int, ...]

LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)
# A Box allocates its bounds, so a file's word on its shape is checked first.
MAX_VALUES = 2**26


def leaves(space: Space, path: Path = ()) -> Iterator[tuple[Path, Space]]:
    """Each part that is neither a Dict nor a Tuple, in the space's own order."""
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from leaves(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space.spaces):
            yield from leaves(part, (*path, position))
    else:
        yield path, space


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def choices(leaf: Space) -> tuple[np.ndarray, np.ndarray]:
    """For each value of a leaf, its first choice and how many it has; 0 for a plain number."""
    if isinstance(leaf, spaces.Discrete):
        return np.array([leaf.start], np.int64), np.array([leaf.n], np.int64)
    if isinstance(leaf, spaces.MultiDiscrete):
        return leaf.start.ravel().astype(np.int64), leaf.nvec.ravel().astype(np.int64)
    none = np.zeros(prod(leaf.shape or ()), np.int64)
    return none, none


def to_json(space: Space) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "parts": [[key, to_json(s)] for key, s in space.spaces.items()]}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "parts": [to_json(part) for part in space.spaces]}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"type": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "shape": list(space.shape)}
    assert isinstance(space, spaces.Box)
    bounds = {"low": _bound_to_json(space.low), "high": _bound_to_json(space.high)}
    return {"type": "Box", "shape": list(space.shape), "dtype": str(space.dtype)} | bounds


def from_json(stored: dict[str, Any]) -> Space:
    if prod(shape := tuple(stored.get("shape", ()))) > MAX_VALUES:
        raise UsnError(f"a space of shape {shape} is past the limit of {MAX_VALUES:,} values.")
    match stored["type"]:
        case "Dict":
            # Gymnasium would sort the keys of a dict, but keeps the order of a list.
            return spaces.Dict([(key, from_json(part)) for key, part in stored["parts"]])
        case "Tuple":
            return spaces.Tuple(map(from_json, stored["parts"]))
        case "Discrete":
            return spaces.Discrete(stored["n"], start=stored["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(stored["nvec"], start=stored["start"])
        case "MultiBinary":
            return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
        case "Box":
            dtype = np.dtype(stored["dtype"])
            low, high = (np.full(shape, np.array(stored[k], dtype)) for k in ("low", "high"))
            return spaces.Box(low, high, shape, dtype.type)
    raise UsnError(f"there is no kind of space called {stored['type']!r}.")


def _bound_to_json(bound: np.ndarray) -> Any:
    """One number where all are equal. JSON has no infinity, so that is written as text."""
    values = np.asarray(bound.flat[0] if (bound == bound.flat[0]).all() else bound)
    return np.where(np.isinf(values), values.astype(str), values.astype(object)).tolist()
