"""The noise kinds."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from usn.config.noise import NoiseKind
from usn.errors import UsnError, describe_unknown
from usn.noise.state_dependent import Destinations, flip_rate_distribution
from usn.runtime.seeds import random_stream


def corrupt_actions(
    observations: ArrayLike,
    actions: ArrayLike,
    *,
    n_actions: int,
    kind: NoiseKind,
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
    if kind not in get_args(NoiseKind):
        raise UsnError(describe_unknown("noise kind", kind, get_args(NoiseKind)))
    if matrices not in ("one", "per_action"):
        raise UsnError(describe_unknown("matrices setting", matrices, ["one", "per_action"]))
    true = true.astype(np.int64)
    if rate == 0 or len(true) == 0:
        return true

    stream = random_stream(seed, "noise")
    chance = stream.random(len(true))
    if kind == "delay":
        return _lag(true, chance < rate, episodes)
    if kind == "symmetric":
        wrong = (true + stream.integers(1, n_actions, len(true))) % n_actions
        return np.where(chance < rate, wrong, true)
    if kind == "pairflip":
        return np.where(chance < rate, (true + 1) % n_actions, true)

    destinations = Destinations(states, n_actions, matrices == "per_action", standardise, seed)
    flip_rates = flip_rate_distribution(rate).rvs(len(true), random_state=stream)
    return np.where(chance < flip_rates, destinations.draw(states, true), true)


def _lag(actions: np.ndarray, stale: np.ndarray, episodes: ArrayLike | None) -> np.ndarray:
    """Give each stale row the action of the last row that was not stale."""
    if episodes is not None:
        ids = np.asarray(episodes)
        if ids.shape != actions.shape:
            raise UsnError(f"there are {len(ids)} episode ids for {len(actions)} actions.")
        stale = stale & np.concatenate([[False], ids[1:] == ids[:-1]])
    return actions[np.maximum.accumulate(np.where(stale, 0, np.arange(len(actions))))]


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
