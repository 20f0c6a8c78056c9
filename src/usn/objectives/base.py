"""What an objective is."""

from dataclasses import dataclass, field
from typing import Protocol

from torch import Tensor

from usn.uncertainty.calibration import check_labels


@dataclass(frozen=True)
class Loss:
    """One value for each leading index of the logits; scalars for (B, K) logits.

    Attributes:
        total: what to minimise.
        terms: its parts and diagnostics by name, for logging.
    """

    total: Tensor
    terms: dict[str, Tensor] = field(default_factory=dict)


class Objective(Protocol):
    """One's own needs only `__call__(logits, actions, **_)`, for (B, K) logits and (B,) labels.

    With `sample_losses` and `stacks = True`, it gets a stack's (members, B, K) logits at once.
    With continuous actions, `logits` and `actions` are both (B, channels), and standardised.
    """

    def __call__(
        self,
        logits: Tensor,
        actions: Tensor,
        *,
        draws: Tensor | None = None,
        dropout_uncertainty: Tensor | None = None,
    ) -> Loss:
        """Score a batch.

        Args:
            logits: (..., B, K).
            actions: (..., B), the recorded labels.
            draws: (..., B) uniform in [0, 1), for any random choice; torch's own if None.
            dropout_uncertainty: (...) in [0, 1], for settings that ask for `mc_dropout`.
        """

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        """(..., B): the positive loss of each sample."""


def log_probabilities_by_action(logits: Tensor, actions: Tensor) -> Tensor:
    """(..., K, B) log-probabilities: losses reduce over few actions far faster this way round."""
    check_labels(logits, actions)
    return logits.mT.log_softmax(-2)


def at_action(by_action: Tensor, actions: Tensor) -> Tensor:
    """Pick each sample's entry: (..., K, B) and (..., B) to (..., B)."""
    return by_action.gather(-2, actions.long().unsqueeze(-2)).squeeze(-2)
