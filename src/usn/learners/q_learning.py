"""BCQ, UWAC and CQL: double Q-learning from demonstrations, beside an imitation objective."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from usn.config.methods import BCQSettings, CQLSettings, MethodSettings, QLearningSettings
from usn.config.objectives import CrossEntropySettings
from usn.learners.batches import Batch, Successors
from usn.learners.cloning import Cloning
from usn.learners.curiosity import Curiosity
from usn.objectives.base import Loss, at_action
from usn.objectives.positive import CrossEntropy
from usn.policies.description import PolicyDescription
from usn.policies.network import constrain
from usn.policies.stacked import StackedLinear
from usn.uncertainty.calibration import calibration_error

THRESHOLD_MOMENTUM = 0.99


class QLearning(Cloning):
    """The reward, the target network and the temporal-difference loss that BCQ and CQL share."""

    needs_successors = True
    settings: QLearningSettings

    def __init__(
        self, method: MethodSettings, description: PolicyDescription, seeds: Sequence[int]
    ) -> None:
        super().__init__(method, description, seeds)
        assert isinstance(method.learner, QLearningSettings)
        self.settings = method.learner
        self.target_encoder = deepcopy(self.network.encoder).requires_grad_(False)
        self.target_head = deepcopy(self.q_head).requires_grad_(False)
        reward = self.settings.reward
        self.curiosity = (
            Curiosity(reward, description, seeds) if reward.source == "curiosity" else None
        )

    @property
    def q_head(self) -> StackedLinear:
        return self.network.q_head if self.network.is_constrained else self.network.head

    @abstractmethod
    def q_loss(self, batch: Batch, successors: Successors, rewards: Tensor) -> Loss: ...

    def loss(self, batch: Batch) -> Loss:
        assert batch.successors is not None
        if self.curiosity is None:
            rewards = torch.full_like(batch.draws, self.settings.reward.scale)
            return self.q_loss(batch, batch.successors, rewards)
        rewards, curiosity = self.curiosity(batch.observations, batch.actions, batch.successors)
        loss = self.q_loss(batch, batch.successors, rewards)
        terms = {"curiosity": curiosity, "reward": rewards.mean(-1)}
        return Loss(loss.total + curiosity, loss.terms | terms)

    def after_update(self, updates_done: int) -> None:
        if updates_done % self.settings.target_interval == 0:
            self.target_encoder.load_state_dict(self.network.encoder.state_dict())
            self.target_head.load_state_dict(self.q_head.state_dict())

    def td_losses(
        self, values: Tensor, rewards: Tensor, next_values: Tensor, successors: Successors
    ) -> Tensor:
        """(members, B) Huber losses. A row that neither ends nor has a next state has no target."""
        targets = rewards + self.settings.gamma * (1 - successors.terminated) * next_values
        has_target = torch.maximum(successors.known, successors.terminated)
        return functional.huber_loss(values, targets, reduction="none") * has_target


class BCQ(QLearning):
    """Algorithm 2, or Algorithm 3 when the objective is USN. `head` is the imitator G."""

    rule = "constrained"
    settings: BCQSettings

    def __init__(
        self, method: MethodSettings, description: PolicyDescription, seeds: Sequence[int]
    ) -> None:
        super().__init__(method, description, seeds)
        if not isinstance(self.settings.threshold, str):
            self.network.threshold.fill_(self.settings.threshold)

    def q_loss(self, batch: Batch, successors: Successors, rewards: Tensor) -> Loss:
        features = self.network.encoder(batch.observations)
        thinned = self.drop_out(features, batch)
        logits, values = self.network.head(thinned), at_action(self.q_head(thinned), batch.actions)
        terms = {}

        with torch.no_grad():
            tau = self.network.threshold
            if isinstance(self.settings.threshold, str):
                probabilities = logits.softmax(-2).mT
                tau = calibration_error(probabilities, batch.actions, self.settings.threshold)
                # The saved policy sees no labels, so it acts with the running mean.
                self.network.threshold.lerp_(tau, 1 - THRESHOLD_MOMENTUM)
                terms["tau"] = tau
            following = self.network.encoder(successors.observations)
            allowed = constrain(
                self.q_head(following), self.network.head(following), tau[:, None, None], 1
            )
            next_actions = allowed.max(1).indices
            target_features = self.target_encoder(successors.observations)
            next_values = at_action(self.target_head(target_features), next_actions)

        td_losses = self.td_losses(values, rewards, next_values, successors)
        if self.settings.uwac_beta is not None:
            passes = self.dropout_passes(self.target_head, target_features, batch)
            samples = at_action(passes, next_actions.unsqueeze(1).expand(-1, passes.shape[1], -1))
            weights = uwac_weights(samples, self.settings.uwac_beta, self.settings.reward.scale)
            td_losses = td_losses * weights
            terms |= {"uwac_weight": weights.mean(-1), "uwac_weight_std": weights.std(-1, False)}

        imitation = self.imitation_loss(logits, features, batch)
        penalised = logits if self.settings.penalty_on == "logits" else logits.log_softmax(-2)
        td, penalty = td_losses.mean(-1), (penalised * penalised).mean((1, 2))
        return Loss(
            total=td + imitation.total + self.settings.logit_penalty * penalty,
            terms=imitation.terms | terms | {"td": td, "logit_penalty": penalty},
        )


def uwac_weights(samples: Tensor, beta: float, reward_scale: float = 1.0) -> Tensor:
    """min(1, beta / variance) over the T dropout passes of (members, T, B) target values.

    The values are in units of the reward's scale, since beta was chosen for rewards near 1.
    """
    variance = (samples - samples.mean(1, keepdim=True)).square().mean(1)
    allowed = beta * reward_scale**2
    return torch.where(variance > allowed, allowed / variance, 1)


class CQL(QLearning):
    """Algorithms 5 and 6. There is one head: its Q-values are also the objective's logits."""

    settings: CQLSettings
    # logsumexp Q(s, .) - Q(s, a) in Eq. 11 is exactly this.
    conservative = CrossEntropy()

    def q_loss(self, batch: Batch, successors: Successors, rewards: Tensor) -> Loss:
        features = self.network.encoder(batch.observations)
        q_values = self.network.head(self.drop_out(features, batch))
        with torch.no_grad():
            next_actions = (
                self.network.head(self.network.encoder(successors.observations)).max(1).indices
            )
            target_q_values = self.target_head(self.target_encoder(successors.observations))
            next_values = at_action(target_q_values, next_actions)
        values = at_action(q_values, batch.actions)
        td = self.td_losses(values, rewards, next_values, successors).mean(-1)

        imitation = self.imitation_loss(q_values, features, batch)
        terms = imitation.terms | {"td": td}
        is_plain = self.method.objective == CrossEntropySettings()
        if is_plain or self.settings.objective_role == "replaces":
            return Loss(td + self.settings.alpha * imitation.total, terms)
        conservative = self.conservative(q_values.mT, batch.actions).total
        total = td + self.settings.alpha * conservative + imitation.total
        return Loss(total, terms | {"conservative": conservative})
