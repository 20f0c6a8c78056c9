"""A forward model by least squares: what the state explains of a change, and what actions add."""

import numpy as np

MOST_WAVES = 128
ROWS_PER_WAVE = 20
WAVE_FREQUENCY = 0.7
# In units of a usual change. A simulator's exact arithmetic would make any difference look large.
SMALLEST_ERROR = 0.03
RIDGE = 1e-3
EFFECT_RIDGE = 0.5


class Drift:
    """Smooth functions of the state: linear terms and random Fourier features."""

    def __init__(self, state_size: int, n_rows: int, stream: np.random.Generator) -> None:
        waves = min(MOST_WAVES, n_rows // ROWS_PER_WAVE)
        self._phases = stream.uniform(0, 2 * np.pi, waves)
        self._frequencies = stream.normal(0, WAVE_FREQUENCY / state_size**0.5, (state_size, waves))

    def bases(self, states: np.ndarray) -> np.ndarray:
        waves = np.cos(states @ self._frequencies + self._phases, dtype=np.float32)
        return np.column_stack([np.ones(len(states)), states, waves])

    def unexplained(self, states: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The targets, less what a function of the state predicts of them."""
        bases = self.bases(states)
        return targets - bases @ _least_squares(bases, targets)


def separations(
    drift: Drift, states: np.ndarray, changes: np.ndarray, actions: np.ndarray, n_actions: int
) -> np.ndarray:
    """(K, K): how far apart two actions' effects are, in units of the forward model's error.

    It is measured on the feature where they differ most, in the states where either is taken.
    Flags count as one feature, since a step changes a different one-hot flag in each state.
    """
    is_flag = ((states == states.min(axis=0)) | (states == states.max(axis=0))).all(axis=0)
    linear = np.column_stack([np.ones(len(states)), states])
    taken = np.eye(n_actions)[actions]
    # An effect may turn with the state, as thrust does with the heading, if rows are enough to say.
    if ROWS_PER_WAVE * linear.shape[1] * n_actions > len(states):
        linear = linear[:, :1]
    by_action = (taken[:, :, None] * linear[:, None]).reshape(len(states), -1)
    design = np.hstack([by_action, drift.bases(states)])
    # Where the drift and an effect fit equally well, the drift gets the credit.
    ridge = np.where(np.arange(design.shape[1]) < by_action.shape[1], EFFECT_RIDGE, RIDGE)
    # A collision fits no action; later passes all but ignore it.
    typicality = np.ones((len(states), 1))
    for _ in range(3):
        weights = _least_squares(design * typicality, changes * typicality, ridge)
        misses = np.abs(changes - design @ weights)
        error = np.median(misses, axis=0) + SMALLEST_ERROR
        typicality = 1 / np.sqrt(1 + np.square(misses / error).mean(axis=1, keepdims=True))
    effects = weights[: by_action.shape[1]].reshape(n_actions, linear.shape[1], -1) / error
    gaps = np.zeros((n_actions, n_actions))
    for action in np.unique(actions):
        differences = np.abs(linear[actions == action] @ (effects - effects[action]))
        if is_flag.any():
            differences[..., is_flag] = differences[..., is_flag].max(axis=-1, keepdims=True)
        gaps[action] = np.median(differences, axis=1).max(axis=1)
    return np.maximum(gaps, gaps.T)


def association(first: np.ndarray, second: np.ndarray) -> float:
    """The sum of the squared canonical correlations between two sets of columns."""
    products = _whitened(first).T @ _whitened(second) / len(first)
    return float(np.square(products).sum())


def _whitened(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return centred @ (axes / np.sqrt(np.abs(variances) + SMALLEST_ERROR**2))


def _least_squares(
    design: np.ndarray, targets: np.ndarray, ridge: float | np.ndarray = RIDGE
) -> np.ndarray:
    gram = design.T @ design + ridge * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ targets)
