"""One expert's rounds of training: how each is scored, and which are kept."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from usn.config.tasks import DQNSettings, PPOSettings
from usn.environments.rollouts import Simulator
from usn.policies.description import PolicyDescription
from usn.policies.policy import Policy, PolicyStack
from usn.runtime.seeds import episode_seeds

# A weak policy's episodes are long, and can take as long as its training. So a round plays this
# share of them first, and the rest only if that leaves it within reach of the target.
FIRST_SHARE, FEWEST_FIRST = 0.25, 5
STANDARD_ERRORS = 3


@dataclass
class Rounds:
    """Each list has an entry for each round.

    Attributes:
        history: its `steps` and `mean_return`.
        returns: those of the episodes that it has played.
    """

    settings: PPOSettings | DQNSettings
    description: PolicyDescription
    simulator: Simulator
    history: list[dict[str, Any]] = field(default_factory=list)
    weights: list[dict[str, Tensor]] = field(default_factory=list)
    returns: list[list[float]] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return self.history[-1]["steps"] if self.history else 0

    @property
    def target(self) -> float:
        return np.inf if self.settings.target_return is None else self.settings.target_return

    @property
    def reached_target(self) -> bool:
        return any(own["mean_return"] >= self.target for own in self.history)

    @property
    def are_over(self) -> bool:
        since_best = np.argmax([own["mean_return"] for own in self.history[::-1]] or [0])
        has_stalled = int(since_best) >= (self.settings.patience or np.inf)
        return self.reached_target or has_stalled or self.steps >= self.settings.max_steps

    def add(self, weights: dict[str, Tensor], steps: int) -> None:
        self.history.append({"steps": steps})
        self.weights.append(weights)
        self.returns.append([])
        if (first := int(FIRST_SHARE * self.settings.choice_episodes)) >= FEWEST_FIRST:
            returns = self._play(-1, first)
            at_best = returns.mean() + STANDARD_ERRORS * returns.std(ddof=1) / first**0.5
            if at_best < self.target:
                return
        self._play(-1, self.settings.choice_episodes)

    def kept(self) -> PolicyStack:
        """Member 0 is the best round, which has played every episode. Weaker ones follow."""
        while True:
            means = [own["mean_return"] for own in self.history]
            kept = choose_rounds(means, self.settings.weaker_checkpoints)
            if len(self.returns[kept[0]]) == self.settings.choice_episodes:
                break
            self._play(kept[0], self.settings.choice_episodes)
        tensors = {n: torch.stack([self.weights[k][n] for k in kept]) for n in self.weights[0]}
        changes = {
            "members": tuple(self.history[index] for index in kept),
            "default_member": 0,
            "provenance": {
                "expert": self.settings.model_dump(mode="json"),
                "reached_target": self.reached_target if self.target < np.inf else None,
                "history": self.history,
            },
        }
        return PolicyStack(self.description.model_copy(update=changes), tensors)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "weights": self.weights, "returns": self.returns}

    def _play(self, index: int, episodes: int) -> np.ndarray:
        """Bring one round up to this many episodes."""
        returns, policy = self.returns[index], Policy(self.description, self.weights[index])
        seeds = episode_seeds("checkpoint_choice", self.settings.seed, episodes)[len(returns) :]
        returns += self.simulator.returns(policy.labels, seeds).tolist()
        self.history[index]["mean_return"] = float(np.mean(returns))
        return np.array(returns)


def choose_rounds(returns: list[float], weaker: int) -> list[int]:
    """The best round, then those nearest to even steps down to the worst, strongest first."""
    values = np.array(returns)
    levels = np.linspace(values.max(), values.min(), weaker + 1)
    return list(dict.fromkeys(int(np.abs(values - level).argmin()) for level in levels))
