"""A forward model by least squares: what the state explains of a change, and what actions add."""

import numpy as np

from usn.audit.sampling import CHUNK_ROWS, at_most

MOST_WAVES = 128
ROWS_PER_WAVE = 20
# In units of a usual change. A simulator's exact arithmetic would make any difference look large.
SMALLEST_ERROR = 0.03
FITTED_ROWS = 4000
RIDGE = 1e-3
EFFECT_RIDGE = 0.5
ROBUST_PASSES = 5


class Smoother:
    """Smooth functions of the state: linear terms and random Fourier features."""

    def __init__(
        self, state_size: int, n_rows: int, stream: np.random.Generator, most: int = MOST_WAVES
    ) -> None:
        waves = min(most, n_rows // ROWS_PER_WAVE)
        self._phases = stream.uniform(0, 2 * np.pi, waves)
        self._frequencies = stream.normal(0, (2 * state_size) ** -0.5, (state_size, waves))

    def bases(self, states: np.ndarray) -> np.ndarray:
        waves = np.cos(states @ self._frequencies + self._phases, dtype=np.float32)
        return np.column_stack([np.ones(len(states)), states, waves])

    def unexplained(self, states: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The targets, less what a function of the state predicts of them."""
        bases = self.bases(states)
        return targets - bases @ _least_squares(bases, targets)


class ForwardModel:
    """A transition's changes, as a smooth function of the state plus its action's effect.

    Attributes:
        errors: (changes,) the median size of each feature's misfit.
    """

    def __init__(
        self,
        states: np.ndarray,
        changes: np.ndarray,
        actions: np.ndarray,
        n_actions: int,
        stream: np.random.Generator,
        most_waves: int = MOST_WAVES,
    ) -> None:
        rows = at_most(np.arange(len(states)), stream, FITTED_ROWS)
        self._states, self._actions, changes = states[rows], actions[rows], changes[rows]
        self._smoother = Smoother(states.shape[1], len(rows), stream, most_waves)
        # An effect may turn with the state, as thrust does with the heading, if rows suffice.
        turns = ROWS_PER_WAVE * (1 + states.shape[1]) * n_actions <= len(rows)
        self._effect_size = 1 + turns * states.shape[1]
        bases, taken = self._smoother.bases(self._states), np.eye(n_actions)[self._actions]
        by_action = (taken[:, :, None] * bases[:, None, : self._effect_size]).reshape(len(rows), -1)
        design = np.hstack([by_action, bases])
        # Where the state and an effect fit equally well, the state gets the credit.
        ridge = np.where(np.arange(design.shape[1]) < by_action.shape[1], EFFECT_RIDGE, RIDGE)
        # A collision fits no action; later passes all but ignore it.
        typicality = np.ones((len(rows), 1))
        for _ in range(ROBUST_PASSES):
            weights = _least_squares(design * typicality, changes * typicality, ridge)
            misses = np.abs(changes - design @ weights)
            self.errors = np.median(misses, axis=0) + SMALLEST_ERROR
            misfits = np.square(misses / self.errors).mean(axis=1, keepdims=True)
            typicality = 1 / np.sqrt(1 + misfits)
        effects, self._by_state = np.split(weights, [by_action.shape[1]])
        self._effects = effects.reshape(n_actions, self._effect_size, -1)

    def predict(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        changes = np.empty((len(states), len(self.errors)), np.float32)
        for start in range(0, len(states), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            bases = self._smoother.bases(states[rows])
            effects = self._effects[actions[rows]] * bases[:, : self._effect_size, None]
            changes[rows] = bases @ self._by_state + effects.sum(axis=1)
        return changes

    def log_likelihoods(self, states: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """(N, K) of the changes under each action, less a constant, with Student's t errors."""
        fits = np.empty((len(states), len(self._effects)), np.float32)
        for start in range(0, len(states), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            bases = self._smoother.bases(states[rows])
            left = changes[rows] - bases @ self._by_state
            misses = (left - bases[:, : self._effect_size] @ self._effects) / self.errors
            fits[rows] = -2 * np.log1p(np.square(misses) / 3).sum(axis=2).T
        return fits

    def separations(self) -> np.ndarray:
        """(K, K): how far apart two actions' effects are, in units of the model's error.

        It is measured on the feature where they differ most, in the states where either is taken.
        Flags count as one feature, since a step changes a different one-hot flag in each state.
        """
        linear = self._smoother.bases(self._states)[:, : self._effect_size]
        effects, is_flag = self._effects / self.errors, np.zeros(len(self.errors), bool)
        flags = are_flags(self._states)[: len(is_flag)]
        is_flag[: len(flags)] = flags
        gaps = np.zeros((len(effects), len(effects)))
        for action in np.unique(self._actions):
            differences = np.abs(linear[self._actions == action] @ (effects - effects[action]))
            if is_flag.any():
                differences[..., is_flag] = differences[..., is_flag].max(axis=-1, keepdims=True)
            gaps[action] = np.median(differences, axis=1).max(axis=1)
        return np.maximum(gaps, gaps.T)


def are_flags(states: np.ndarray) -> np.ndarray:
    """Which columns have at most two values."""
    return ((states == states.min(axis=0)) | (states == states.max(axis=0))).all(axis=0)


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
