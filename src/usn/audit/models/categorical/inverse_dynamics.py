"""The inverse-dynamics model. The transition shows the action, and the labeller may misreport it.

    P(label | s, s') = sum over actions a of  P(a | s, s') P(label | a, s)

The labeller may repeat the previous label. Otherwise the label is right with a chance that depends
on the action alone, and which wrong label it gets may depend on the state.
Tensors are (members, ..., rows), as in `usn.policies.stacked`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from usn.audit.models.categorical.examples import Minibatch
from usn.audit.sampling import NO_LABEL
from usn.policies.stacked import StackedMLP

HIDDEN = (64, 64)
# Logits are this many times their weights, so that the noise is learned ahead of the classifier.
NOISE_PACE = 4.0
# Mistakes that depend on the state cost K * K numbers for each row.
MOST_ACTIONS_BY_STATE = 20
FIRST_STALENESS_LOGIT = -3.0
NEVER = -1e4


def first_choices(log_actions: Tensor) -> Tensor:
    """(members, 1, rows). Over a middle axis, `max` is much faster than `argmax`."""
    return log_actions.detach().max(dim=1, keepdim=True).indices


def entropy(log_chances: Tensor) -> Tensor:
    return -(log_chances.exp() * log_chances).sum(dim=1)


class LabelModel(nn.Module):
    """A stack of models, one for each seed.

    Args:
        state_size: how many of the leading features describe the state.
        least_reliability: a floor on the chance that a label which is not stale is right.
    """

    def __init__(
        self,
        n_features: int,
        state_size: int,
        n_actions: int,
        seeds: Sequence[int],
        least_reliability: float = 0.0,
        hidden: Sequence[int] = HIDDEN,
    ) -> None:
        super().__init__()
        self.state_size, self.n_actions = state_size, n_actions
        self.least_reliability = least_reliability
        self.classifier = StackedMLP((n_features, *hidden, n_actions), seeds, "audit")

        def zeros(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.zeros(len(seeds), *shape))

        # Without it, a player who holds a key down would look like a labeller who lags.
        self.persistence = zeros(1, 1)
        self.staleness = zeros(1, 1)
        self.reliability = zeros(1, 1)
        self.reliability_by_action = zeros(n_actions, 1)
        self.wrong_label = zeros(n_actions, n_actions)
        self.wrong_label_by_state = zeros(min(n_actions, MOST_ACTIONS_BY_STATE) ** 2, state_size)
        self._actions = torch.arange(n_actions)[:, None]
        self._not_itself = NEVER * torch.eye(n_actions)

    @torch.no_grad()
    def set_reliabilities(self, chances: Sequence[float]) -> None:
        """Start each member from its own guess at the chance that a label is right."""
        self.reliability[:, 0, 0] = torch.tensor(chances).float().logit() / NOISE_PACE

    def log_actions(self, batch: Minibatch) -> Tensor:
        """(members, K, rows): log P(action | s, s', previous label)."""
        repeats = batch.previous[:, None] == self._actions
        logits = self.classifier(batch.features) + NOISE_PACE * self.persistence * repeats
        return logits.log_softmax(dim=1)

    def actions(self, batch: Minibatch) -> Tensor:
        return self.log_actions(batch).exp()

    def posterior(self, batch: Minibatch) -> Tensor:
        """(members, K, rows): the chance of each action, given the row's label too."""
        return (self.log_actions(batch) + self.label_chances(batch).log()).softmax(dim=1)

    def likelihoods(self, log_actions: Tensor, batch: Minibatch) -> Tensor:
        """(members, rows): log P(the row's label | s, s', previous label)."""
        return (log_actions.exp() * self.label_chances(batch)).sum(dim=1).log()

    def committed_likelihoods(self, batch: Minibatch) -> Tensor:
        """(members, 1, rows): the same, with the classifier held to its first choice.

        One that may hedge can imitate any noise, so only this can choose between models.
        """
        return self.label_chances(batch).gather(1, first_choices(self.log_actions(batch))).log()

    def label_chances(self, batch: Minibatch, by_state: bool = True) -> Tensor:
        """(members, K, rows): P(the row's label | action, s, previous label), for each action."""
        labels, previous = batch.actions[:, None], batch.previous[:, None]
        right = torch.sigmoid(NOISE_PACE * self.reliability + self.reliability_by_action)
        right = self.least_reliability + (1 - self.least_reliability) * right
        wrong = (1 - right) * self.share_of_mistakes(batch, by_state)
        fresh = torch.where(labels == self._actions, right, wrong)
        stale = torch.sigmoid(FIRST_STALENESS_LOGIT + NOISE_PACE * self.staleness)
        stale = stale * (previous != NO_LABEL)
        return fresh.lerp((labels == previous).float(), stale) + 1e-8

    def share_of_mistakes(self, batch: Minibatch, by_state: bool = True) -> Tensor:
        """(members, K, rows): P(the row's label | action, s, the label is wrong)."""
        size = self.n_actions
        labels = batch.actions[:, None].expand(-1, size, -1)
        logits = NOISE_PACE * self.wrong_label + self._not_itself
        if not by_state or size > MOST_ACTIONS_BY_STATE:
            return logits.softmax(dim=2).gather(2, labels)
        states = batch.features[:, : self.state_size]
        shifts = torch.bmm(NOISE_PACE * self.wrong_label_by_state, states)
        shares = (logits[..., None] + shifts.unflatten(1, (size, size))).softmax(dim=2)
        return shares.gather(2, labels[:, :, None]).squeeze(2)
