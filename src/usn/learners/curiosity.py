"""The Intrinsic Curiosity Module, which stands in for the environment's reward."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from usn.config.methods import RewardSettings
from usn.learners.batches import Successors
from usn.objectives.base import at_action
from usn.policies.convolutions import Convolution
from usn.policies.description import PolicyDescription
from usn.policies.encoders import Layers, encoder_for
from usn.policies.stacked import StackedMLP

# Lighter than the learner's own, since the module reads two states for each one that it does.
CONVOLUTIONS = (Convolution(16, 4, 4), Convolution(16, 3, 2), Convolution(16, 3, 2))


class Curiosity(nn.Module):
    """State features from which the action can be told, and a model that predicts the next ones."""

    def __init__(
        self, settings: RewardSettings, description: PolicyDescription, seeds: Sequence[int]
    ) -> None:
        super().__init__()
        self.settings = settings
        size, hidden = settings.features, settings.hidden
        space, n_actions = description.observation_space, description.n_actions
        layers = Layers((hidden, size), CONVOLUTIONS, activate_output=False)
        self.encoder = encoder_for(space)(space, layers, seeds, "curiosity.encoder")
        self.inverse_model = StackedMLP((2 * size, hidden, n_actions), seeds, "curiosity.inverse")
        self.forward_model = StackedMLP(
            (size + n_actions, hidden, size), seeds, "curiosity.forward"
        )

    def forward(
        self, observations: Tensor, actions: Tensor, successors: Successors
    ) -> tuple[Tensor, Tensor]:
        """(members, B) rewards and the (members,) loss; rows with no next state give neither."""
        features, next_features = self.encoder(observations), self.encoder(successors.observations)
        logits = self.inverse_model(torch.cat([features, next_features], dim=1))
        inverse_loss = -at_action(logits.log_softmax(-2), actions)

        one_hot = torch.zeros_like(logits).scatter_(1, actions.unsqueeze(1), 1.0)
        miss = self.forward_model(torch.cat([features, one_hot], dim=1)) - next_features
        forward_error = 0.5 * (miss * miss).sum(1)

        losses = inverse_loss.lerp(forward_error, self.settings.forward_share) * successors.known
        return self.settings.scale * forward_error.detach() * successors.known, losses.mean(-1)
