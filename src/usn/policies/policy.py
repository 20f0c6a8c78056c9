"""Trained policies: one that acts, and a stack of them as they are trained and stored."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field
from torch import Tensor, nn
from torch.nn import functional

from usn.demonstrations.frames import STACKS_AT_ONCE, FrameStacks
from usn.errors import UsnError
from usn.policies.convolutions import convolve, dqn_convolutions, output_size, weight_shapes


class PolicyDescription(BaseModel, frozen=True):
    """All that a policy needs besides its weights.

    Attributes:
        frame_shape: (depth, H, W) for a policy that sees stacks of frames; None for vectors.
        channels: of the convolutions that such a policy starts with.
        rule: `greedy` takes the largest output of the head. `constrained` is BCQ's: the largest
            Q-value among the actions that the head finds likely.
        members: what distinguishes each member, such as its seed.
        default_member: the member that is meant when none is named.
    """

    observation_size: int
    n_actions: int
    hidden: tuple[int, ...]
    frame_shape: tuple[int, ...] | None = None
    channels: tuple[int, ...] = ()
    activation: Literal["relu", "tanh"] = "relu"
    rule: Literal["greedy", "constrained"] = "greedy"
    members: tuple[dict[str, Any], ...]
    default_member: int | None = None
    action_names: tuple[str, ...] | None = None
    environment: dict[str, Any] | None = None
    provenance: dict[str, Any] = Field(default_factory=dict)

    @property
    def state_shape(self) -> tuple[int, ...]:
        return self.frame_shape or (self.observation_size,)

    def tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of each tensor of one member."""
        shapes: dict[str, tuple[int, ...]] = {}
        layers: dict[str, tuple[int, ...]] = {}
        if self.frame_shape:
            convolutions = dqn_convolutions(self.channels)
            for depth, shape in enumerate(weight_shapes(self.frame_shape, convolutions)):
                layers[f"conv.{depth}"] = shape
            widths = (output_size(self.frame_shape, convolutions), *self.hidden)
        else:
            widths = (self.observation_size, *self.hidden)
            shapes |= {"mean": widths[:1], "scale": widths[:1]}
        layers |= {f"trunk.{i}": (widths[i + 1], widths[i]) for i in range(len(self.hidden))}
        layers["head"] = (self.n_actions, widths[-1])
        if self.rule == "constrained":
            layers["q_head"] = layers["head"]
            shapes["threshold"] = ()
        for name, shape in layers.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        return shapes


def constrain(q_values: Tensor, logits: Tensor, threshold: Tensor, dim: int) -> Tensor:
    """Q-values, with -inf for actions at most `threshold` times as likely as the likeliest."""
    log_ratio = logits - logits.amax(dim, keepdim=True)
    # The second test keeps the likeliest action when the threshold is 1.
    return q_values.masked_fill((log_ratio <= threshold.log()) & (log_ratio < 0), -torch.inf)


class Policy(nn.Module):
    """One policy. Observations are (N, features), or (N, depth, H, W) uint8 stacks of frames.

    Without the first axis, the answer is a single one.
    """

    def __init__(self, description: PolicyDescription, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.description = description
        self.tensors = tensors

    def predict(self, observations: ArrayLike | FrameStacks) -> np.ndarray:
        """The action taken in each observation."""
        return self._answer(observations)[0]

    def probabilities(self, observations: ArrayLike | FrameStacks) -> np.ndarray:
        """(N, n_actions): the softmax of the scores whose largest `predict` picks."""
        return self._answer(observations)[1]

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Actions and probabilities, for a tensor of observations."""
        features = self.features(observations)
        scores = self._linear("head", features)
        if self.description.rule == "constrained":
            q_values = self._linear("q_head", features)
            scores = constrain(q_values, scores, self.tensors["threshold"], dim=-1)
        return scores.argmax(-1), scores.softmax(-1)

    def features(self, observations: Tensor) -> Tensor:
        """(N, width): the last hidden layer."""
        tensors, description = self.tensors, self.description
        if description.frame_shape:
            layers = [
                (tensors[f"conv.{depth}.weight"], tensors[f"conv.{depth}.bias"], layer.stride)
                for depth, layer in enumerate(dqn_convolutions(description.channels))
            ]
            features = convolve(observations, layers)
        else:
            features = (observations - tensors["mean"]) / tensors["scale"]
        activation = torch.relu if description.activation == "relu" else torch.tanh
        for depth in range(len(description.hidden)):
            features = activation(self._linear(f"trunk.{depth}", features))
        return features

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        return functional.linear(
            inputs, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        )

    def _answer(self, observations: ArrayLike | FrameStacks) -> tuple[np.ndarray, np.ndarray]:
        if self.description.frame_shape:
            return self._answer_frames(
                observations if isinstance(observations, FrameStacks) else np.asarray(observations)
            )
        array = np.array(observations, dtype=np.float32, order="C")
        size = self.description.observation_size
        rows = array.reshape(len(array), -1) if array.ndim > 2 else array
        if rows.shape[-1:] != (size,):
            raise UsnError(f"the policy takes {size} features per row; got shape {array.shape}.")
        if not np.isfinite(rows).all():
            raise UsnError("the observations hold NaN or infinite values.")
        actions, probabilities = self.forward(torch.from_numpy(rows))
        return actions.numpy(), probabilities.numpy()

    def _answer_frames(self, stacks: np.ndarray | FrameStacks) -> tuple[np.ndarray, np.ndarray]:
        shape = self.description.state_shape
        if stacks.shape[-3:] != shape or len(stacks.shape) > 4 or stacks.dtype != np.uint8:
            raise UsnError(
                f"the policy takes uint8 stacks of frames of shape {shape}; "
                f"got {stacks.dtype} of shape {stacks.shape}."
            )
        if stacks.shape == shape:
            actions, probabilities = self._answer_frames(np.asarray(stacks)[None])
            return actions[0], probabilities[0]
        answers = [
            self.forward(torch.tensor(np.ascontiguousarray(stacks[start : start + STACKS_AT_ONCE])))
            for start in range(0, len(stacks) or 1, STACKS_AT_ONCE)
        ]
        actions, probabilities = (torch.cat(parts).numpy() for parts in zip(*answers, strict=True))
        return actions, probabilities


@dataclass(frozen=True, eq=False)
class PolicyStack:
    """Policies of one architecture. Each tensor has a leading member axis."""

    description: PolicyDescription
    tensors: dict[str, Tensor]

    def __post_init__(self) -> None:
        for name, shape in self.description.tensor_shapes().items():
            found = tuple(self.tensors[name].shape) if name in self.tensors else "none"
            if found != (len(self), *shape):
                raise UsnError(f"'{name}' should have shape {(len(self), *shape)}; found {found}.")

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
        return Policy(self.description, {name: t[index] for name, t in self.tensors.items()})

    def has_diverged(self, index: int) -> bool:
        return not all(tensor[index].isfinite().all() for tensor in self.tensors.values())

    def described(self, **changes: Any) -> "PolicyStack":
        """The same weights, with some fields of the description replaced."""
        return PolicyStack(self.description.model_copy(update=changes), self.tensors)
