"""Trained policies: one that acts, and a stack of them as they are trained and stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from usn.errors import UsnError
from usn.policies.description import PolicyDescription
from usn.policies.network import PolicyNetwork
from usn.runtime.files import PathLike
from usn.spaces.frames import StateArray, rows_at_once
from usn.spaces.states import to_states


class Policy(nn.Module):
    """One trained policy.

    It takes observations as the environment gives them, as a DataFrame with the columns that it
    learned from, or as the flat vectors of `Demonstrations.states`. Given one observation and not
    a batch, it gives one answer.
    """

    def __init__(self, description: PolicyDescription, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.description, self.tensors = description, tensors
        self.network = PolicyNetwork(description)
        self.network.load(tensors)
        self.requires_grad_(False).eval()

    def predict(self, observations: Any) -> np.ndarray:
        """The action taken in each observation, as the environment takes it."""
        states, is_single = to_states(self.description.observation_space, observations)
        actions = self.network.head.actions(self._answer(states)[0]).numpy()
        return actions[0] if is_single else actions

    def probabilities(self, observations: Any) -> np.ndarray:
        """(N, n_actions): the softmax of the scores whose largest `predict` picks."""
        self.description.action_space.require_discrete("a policy's `probabilities`")
        states, is_single = to_states(self.description.observation_space, observations)
        probabilities = self._answer(states)[1].numpy()
        return probabilities[0] if is_single else probabilities

    def labels(self, states: StateArray) -> np.ndarray:
        """Labels for (N, ...) states: `predict` in the terms of rollouts and recordings."""
        return self._answer(states)[0].numpy()

    @property
    def held_out(self) -> dict[str, Any] | None:
        """The scores that `usn.train` measured on held-out episodes, if it did."""
        return self.description.provenance.get("held_out")

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write a folder that `usn.load_policy` opens. Only a policy is replaced unless forced."""
        from usn.policies.saving import check_policy_folder, save_policies

        check_policy_folder(folder, force)
        alone = self.description.model_copy(update={"default_member": None})
        save_policies(PolicyStack(alone, {k: t[None] for k, t in self.tensors.items()}), folder)

    def export(self, path: PathLike, *, force: bool = False) -> None:
        """Write an ONNX model. Only an earlier export is replaced unless forced."""
        from usn.policies.export import export_onnx

        export_onnx(self, path, force)

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        """Actions and any probabilities, for a tensor of flat vectors or of images as they come."""
        labels, *rest = self.network(self.description.observation_space.oriented(observations))
        return self.network.head.actions(labels), *rest

    def features(self, states: Tensor) -> Tensor:
        """(N, width): the last hidden layer."""
        return self.network.features(states)

    def _answer(self, states: StateArray) -> tuple[Tensor, ...]:
        space, answers = self.description.observation_space.state_space, []
        step = rows_at_once(states.shape)
        for start in range(0, len(states) or 1, step):
            piece = np.array(states[start : start + step], space.dtype, order="C")
            if piece.dtype.kind == "f" and not np.isfinite(piece).all():
                raise UsnError("the observations hold NaN or infinite values.")
            answers.append(self.network(torch.from_numpy(piece)))
        if len(answers) == 1:
            return answers[0]
        return tuple(map(torch.cat, zip(*answers, strict=True)))


@dataclass(frozen=True, eq=False)
class PolicyStack:
    """Policies of one architecture. Each tensor has a leading member axis."""

    description: PolicyDescription
    tensors: dict[str, Tensor]

    def __post_init__(self) -> None:
        for name, tensor in self.tensors.items():
            if tensor.shape[:1] != (len(self),):
                raise UsnError(
                    f"'{name}' has shape {tuple(tensor.shape)}, for {len(self)} members."
                )

    def __len__(self) -> int:
        return len(self.description.members)

    def member(self, index: int | None = None) -> Policy:
        if index is None:
            index = 0 if len(self) == 1 else self.description.default_member
        if index is None or not 0 <= index < len(self):
            raise UsnError(
                f"there are {len(self)} policies here; choose a member from 0 to {len(self) - 1}. "
                "policy.json lists them."
            )
        own = self.description.model_copy(update={"members": (self.description.members[index],)})
        return Policy(own, {name: tensor[index] for name, tensor in self.tensors.items()})

    def has_diverged(self, index: int) -> bool:
        return has_diverged({name: tensor[index] for name, tensor in self.tensors.items()})

    def described(self, **changes: Any) -> "PolicyStack":
        """The same weights, with some fields of the description replaced."""
        return PolicyStack(self.description.model_copy(update=changes), self.tensors)


def has_diverged(tensors: dict[str, Tensor]) -> bool:
    # A feature with no outliers has infinite bounds.
    return not all(t.isfinite().all() for name, t in tensors.items() if name not in ("low", "high"))
