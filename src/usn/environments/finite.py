"""Finite-horizon MDPs with costs: solved exactly, or played as Gymnasium environments."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces


@dataclass(frozen=True, eq=False)
class FiniteMDP:
    """S states and A actions. A policy is an (S, A) table of probabilities.

    Attributes:
        transitions: (S, A, S).
        costs: (S, A), in [0, 1].
        start: (S,) the distribution of the first state.
        expert: (S,) the expert's actions.
        observations: (S, features), what a learner sees of each state.
    """

    transitions: np.ndarray
    costs: np.ndarray
    start: np.ndarray
    expert: np.ndarray
    observations: np.ndarray
    horizon: int

    @property
    def expert_policy(self) -> np.ndarray:
        return np.eye(self.costs.shape[1])[self.expert]

    def state_distributions(self, policy: np.ndarray) -> np.ndarray:
        """(T, S): d_pi^t for each step."""
        chain, distributions = np.einsum("sa,sat->st", policy, self.transitions), [self.start]
        while len(distributions) < self.horizon:
            distributions.append(distributions[-1] @ chain)
        return np.array(distributions)

    def expected_cost(self, policy: np.ndarray) -> float:
        """J(pi)."""
        return float(self.state_distributions(policy).sum(0) @ (policy * self.costs).sum(1))

    def error(self, policy: np.ndarray, visitor: np.ndarray) -> float:
        """How often `policy` differs from the expert, in the states that `visitor` reaches."""
        mistakes = 1 - (policy * self.expert_policy).sum(1)
        return float(self.state_distributions(visitor).mean(0) @ mistakes)


class FiniteEnvironment(gym.Env):
    """A reward is minus the cost. `state` is the MDP's, of which the observation may show less."""

    def __init__(self, mdp: FiniteMDP) -> None:
        self.mdp = mdp
        self.observation_space = spaces.Box(-np.inf, np.inf, mdp.observations.shape[1:], np.float32)
        self.action_space = spaces.Discrete(mdp.costs.shape[1])
        self._thresholds = mdp.transitions.cumsum(-1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        return self._move(self.mdp.start.cumsum()), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        cost, self._steps = self.mdp.costs[self.state, action], self._steps + 1
        observation = self._move(self._thresholds[self.state, action])
        return observation, -float(cost), False, self._steps >= self.mdp.horizon, {}

    def _move(self, thresholds: np.ndarray) -> np.ndarray:
        self.state = int(thresholds.searchsorted(self.np_random.random() * thresholds[-1], "right"))
        return self.mdp.observations[self.state].astype(np.float32)
