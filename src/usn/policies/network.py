"""The one policy network. Learners train it as a stack; a policy acts with a single one."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from usn.errors import UsnError
from usn.policies.description import PolicyDescription
from usn.policies.encoders import encoder_for
from usn.policies.heads import head_for
from usn.policies.stacked import Seeds


def constrain(q_values: Tensor, logits: Tensor, threshold: Tensor, dim: int) -> Tensor:
    """Q-values, with -inf for actions at most `threshold` times as likely as the likeliest."""
    log_ratio = logits - logits.amax(dim, keepdim=True)
    # The second test keeps the likeliest action when the threshold is 1.
    return q_values.masked_fill((log_ratio <= threshold.log()) & (log_ratio < 0), -torch.inf)


class PolicyNetwork(nn.Module):
    """An encoder and a head; under BCQ's rule, also a head of Q-values and their threshold."""

    threshold: Tensor

    def __init__(
        self, description: PolicyDescription, seeds: Seeds = None, own_seed: int = 0
    ) -> None:
        """With no `seeds` it is a single network, blank but for a user's own encoder."""
        super().__init__()
        observed, acted = description.observation_space, description.action_space
        self.members = () if seeds is None else (len(seeds),)
        self.encoder = encoder_for(observed)(observed, description.layers, seeds, "trunk", own_seed)
        self.head = head_for(acted)(self.encoder.width, acted, seeds, "head")
        self.is_constrained = description.rule == "constrained"
        if self.is_constrained:
            self.q_head = head_for(acted)(self.encoder.width, acted, seeds, "q_head")
            self.register_buffer("threshold", torch.ones(self.members))

    def features(self, states: Tensor) -> Tensor:
        """(B, width), from a single network."""
        return self.encoder(self.encoder.prepare(states))

    def forward(self, states: Tensor) -> tuple[Tensor, ...]:
        """Labels, and (B, K) probabilities if they are discrete, from a single network."""
        features = self.features(states)
        scores = self.head(features)
        if self.is_constrained:
            scores = constrain(self.q_head(features), scores, self.threshold, dim=-1)
        return self.head.choose(scores)

    def tensors(self) -> dict[str, Tensor]:
        """Copies of all that a policy's file holds, on the CPU."""
        scaling = {k: t.expand((*self.members, *t.shape)) for k, t in self.encoder.scaling.items()}
        return {name: t.to("cpu", copy=True) for name, t in (scaling | self._weights()).items()}

    def load(self, tensors: Mapping[str, Tensor]) -> None:
        """Make a single network the one that has these tensors. They are shared, not copied."""
        blank = self._weights()
        for name, shape in ((name, tuple(tensor.shape)) for name, tensor in blank.items()):
            found = tuple(tensors[name].shape) if name in tensors else "none"
            if found != shape:
                raise UsnError(f"'{name}' should have shape {shape}; found {found}.")
        self.encoder.set_scaling(tensors)
        for name, weights in self._weights(keep_vars=True).items():
            weights.data = tensors[name].to(weights.dtype)

    def start_from(self, members: Sequence["PolicyNetwork"]) -> None:
        """Give each member of a stack the weights of a single network."""
        singles = [member.state_dict() for member in members]
        stacked = {
            name: torch.stack([single[name] for single in singles])
            for name in self.state_dict()
            if not name.startswith("encoder.own.")
        }
        self.load_state_dict(stacked, strict=False)
        if own := self.encoder.own:
            for copy, member in zip(own.copies, members, strict=True):
                copy.load_state_dict(member.encoder.get_submodule("own.trained.0").state_dict())

    def _weights(self, keep_vars: bool = False) -> dict[str, Tensor]:
        weights = {
            name.removeprefix("encoder."): tensor
            for name, tensor in self.state_dict(keep_vars=keep_vars).items()
            if not name.startswith("encoder.own.")
        }
        own = self.encoder.own.tensors(keep_vars) if self.encoder.own else {}
        return weights | {f"own.{name}": tensor for name, tensor in own.items()}
