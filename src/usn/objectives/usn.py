"""Uncertainty-aware sample selection with negative learning."""

from typing import ClassVar

import torch
from torch import Tensor

from usn.config.objectives import Uncertainty, USNSettings
from usn.errors import UsnError
from usn.objectives.base import Loss, at_action, log_probabilities_by_action
from usn.objectives.negative import one_versus_all, pairwise_comparison, soft_nll
from usn.objectives.positive import generalised_cross_entropy
from usn.uncertainty.calibration import calibration_error


class USN(USNSettings):
    """Algorithm 1. `USN()(logits, actions).total` is a loss; `USNSettings` lists the keywords."""

    stacks: ClassVar[bool] = True

    def __call__(
        self,
        logits: Tensor,
        actions: Tensor,
        *,
        draws: Tensor | None = None,
        dropout_uncertainty: Tensor | None = None,
    ) -> Loss:
        log_probabilities = log_probabilities_by_action(logits, actions)
        probabilities = log_probabilities.exp()
        log_likelihood = at_action(log_probabilities, actions)

        # Step 2: the predictive uncertainty is the threshold, and the smoothing rate too.
        measured = {
            source: self._measure(source, probabilities, actions, dropout_uncertainty)
            for source in {self.threshold, self.smoothing}
        }
        tau_u, alpha = measured[self.threshold], measured[self.smoothing]

        # Steps 3 and 4: select the largest losses, and an action to reject on each.
        if self.reject == "complementary":
            selected = largest_share(-log_likelihood, 1 - tau_u)
            rejected = complementary_actions(actions, logits.shape[-1], draws)
        else:
            selected = largest_share(-log_likelihood, tau_u)
            rejected = actions

        # Step 5, with both sums divided by B.
        positive = self._positive(log_likelihood).mean(-1)
        negative = (self._negative(logits.mT, probabilities, rejected, alpha) * selected).mean(-1)
        return Loss(
            total=positive + self.negative_weight * negative,
            terms={
                "positive": positive,
                "negative": negative,
                "tau_u": tau_u,
                "selected_share": selected.mean(-1),
            },
        )

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        return self._positive(at_action(log_probabilities_by_action(logits, actions), actions))

    def _positive(self, log_likelihood: Tensor) -> Tensor:
        if self.positive == "ce":
            return -log_likelihood
        return generalised_cross_entropy(log_likelihood, self.q)

    def _negative(
        self, logits: Tensor, probabilities: Tensor, rejected: Tensor, alpha: Tensor
    ) -> Tensor:
        if self.negative == "soft_nll":
            return soft_nll(probabilities, rejected, alpha)
        return (pairwise_comparison if self.negative == "pc" else one_versus_all)(logits, rejected)

    def _measure(
        self, source: Uncertainty, probabilities: Tensor, actions: Tensor, dropout: Tensor | None
    ) -> Tensor:
        if not isinstance(source, str):
            return probabilities.new_full(actions.shape[:-1], source)
        if source != "mc_dropout":
            return calibration_error(probabilities.mT, actions, source, self.bins)
        if dropout is None:
            raise UsnError("`mc_dropout` needs the learner to pass `dropout_uncertainty`.")
        return dropout.detach()


@torch.no_grad()
def largest_share(losses: Tensor, share: Tensor) -> Tensor:
    """A 0/1 mask of the floor(share * B) largest of (..., B) losses; ties go to earlier rows."""
    batch_size = losses.shape[-1]
    # The margin keeps a product such as 0.7 * 10 from flooring to 6 in float32.
    count = (share * batch_size * (1 + 1e-6)).floor().unsqueeze(-1)
    order = losses.argsort(dim=-1, descending=True, stable=True)
    is_top = torch.arange(batch_size, device=losses.device) < count
    return torch.empty_like(losses).scatter_(-1, order, is_top.to(losses.dtype))


def complementary_actions(actions: Tensor, n_actions: int, draws: Tensor | None) -> Tensor:
    """One of the other actions for each sample, uniformly."""
    if draws is None:
        draws = torch.rand(actions.shape, device=actions.device)
    return (actions + 1 + (draws * (n_actions - 1)).long()) % n_actions
