"""From features to an action. The action space chooses the head."""

import torch
from gymnasium import spaces
from torch import Tensor

from usn.policies.stacked import Seeds, StackedLinear
from usn.spaces import ActionSpace


class CategoricalHead(StackedLinear):
    """A score for each label."""

    def __init__(self, width: int, space: ActionSpace, seeds: Seeds, name: str) -> None:
        values = torch.tensor(space.values)  # First, since it refuses a space that is too large.
        super().__init__(width, space.n, seeds, name)
        self._values = None if space.counts_from_zero else values

    def choose(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """(B, K) scores to (B,) labels and (B, K) probabilities."""
        return scores.argmax(-1), scores.softmax(-1)

    def actions(self, labels: Tensor) -> Tensor:
        """As the environment takes them."""
        return labels if self._values is None else self._values[labels]


HEADS = dict.fromkeys([spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete], CategoricalHead)


def head_for(space: ActionSpace) -> type[CategoricalHead]:
    return next(head for kind, head in HEADS.items() if isinstance(space.gym, kind))
