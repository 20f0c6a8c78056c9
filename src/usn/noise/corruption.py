"""The built-in noise kinds, on plain arrays."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from usn.errors import UsnError, describe_unknown
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import ROW_BY_ROW, built_in_kind
from usn.noise.row_by_row import LabelledRows, LabelNoise


def corrupt_actions(
    observations: ArrayLike,
    actions: ArrayLike,
    *,
    n_actions: int,
    kind: str,
    rate: float,
    seed: int = 0,
    matrices: Literal["one", "per_action"] = "one",
    standardise: bool = False,
    episodes: ArrayLike | None = None,
) -> np.ndarray:
    """Return a copy of `actions` with some labels made wrong. Rate 0 changes nothing.

    Args:
        observations: (N, ...); only state-dependent noise reads them.
        actions: (N,) integers in [0, n_actions).
        kind: `symmetric` moves a label to any other action, `pairflip` to the next one, and
            `state_dependent` to one that the state picks (Algorithm 4). With `delay`, labels lag
            behind changes of action.
        rate: the chance that a label changes; for `delay`, that it stays as it was a step ago.
        matrices: Algorithm 4 prints one matrix W; the text beside it has one per true action.
        standardise: scale the features to mean 0 and variance 1 before applying W.
        episodes: (N,) episode ids; `delay` carries no label into the next episode.
    """
    states, true = np.asarray(observations), np.asarray(actions)
    _check(states, true, n_actions, rate)
    if kind not in ROW_BY_ROW:
        raise UsnError(describe_unknown("noise kind", kind, ROW_BY_ROW))
    if matrices not in ("one", "per_action"):
        raise UsnError(describe_unknown("matrices setting", matrices, ["one", "per_action"]))
    ids = None if episodes is None else np.asarray(episodes)
    if kind == "delay" and ids is not None and ids.shape != true.shape:
        raise UsnError(f"there are {len(ids)} episode ids for {len(true)} actions.")
    noise = built_in_kind(kind, NoiseSettings(matrices=matrices, standardise=standardise))
    assert isinstance(noise, LabelNoise)
    return noise.labels(LabelledRows(states, true, n_actions, ids), rate, seed)


def _check(observations: np.ndarray, actions: np.ndarray, n_actions: int, rate: float) -> None:
    if not 0 <= rate <= 1:
        raise UsnError(f"the noise rate must be in [0, 1]; got {rate}.")
    if n_actions < 2:
        raise UsnError(f"noise needs at least 2 actions; got n_actions={n_actions}.")
    if actions.ndim != 1 or actions.dtype.kind not in "iu":
        raise UsnError(f"actions must be (N,) integers; got {actions.shape} of {actions.dtype}.")
    if len(observations) != len(actions):
        raise UsnError(f"there are {len(observations)} observations for {len(actions)} actions.")
    if actions.size and not 0 <= actions.min() <= actions.max() < n_actions:
        raise UsnError(
            f"actions must lie in 0 to {n_actions - 1}; got {actions.min()} to {actions.max()}."
        )
