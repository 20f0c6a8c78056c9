"""Making the inverse-dynamics model as sure of itself as it is right on held-out rows.

Its training favours sharp answers. Here a few numbers are fitted to the held-out labels by maximum
likelihood: a temperature that may rise where a transition is surprising, how long actions are
held, and how often a label is wrong or stale.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy import special
from torch import Tensor, nn

from usn.audit.models.categorical.chain import Chain
from usn.audit.sampling import MOST_LABELS, NO_LABEL, SAMPLE_ROWS, at_most
from usn.audit.timeline import Timeline
from usn.noise.measures import confusion_matrix

WINDOW = 8
ITERATIONS = 25
# In nats. It keeps what the data cannot decide near its start.
PULL_TO_START = 0.05
# A sure model is still wrong at times, and no likelihood can tell that from a wrong label.
# So it takes this share of the disagreements on itself, up to a share of all rows.
SLIP_SHARE, MOST_SLIPS = 0.25, 0.004
FEWEST_SLIPS = 2e-4
# Doubt and noise can explain the same labels. The more the labels and the model disagree, the
# more of that is noise, so doubt costs this many nats for each unit of disagreement.
DOUBT_PRICE = 0.12
# As logarithms or logits.
STARTS = {
    "sharpness": 0,
    "surprise": 0,
    "persistence": 1,
    "staleness": -4,
    "slips": -5,
    "spread": -1,
}


# It makes the chain of any rows from their logits and surprises.
Calibration = Callable[[np.ndarray, np.ndarray], Chain]


def calibrate(
    logits: np.ndarray,
    surprises: np.ndarray,
    labels: np.ndarray,
    mistakes: np.ndarray,
    timeline: Timeline,
    stream: np.random.Generator,
) -> Calibration:
    """Fit what the model's answers amount to.

    Args:
        logits: (N, K), out of fold; all 0 for a row whose transition says nothing.
        surprises: (N,) how badly the forward model fits each transition.
        mistakes: (N, K) P(the row's label | action, state, the label is wrong).
    """
    n_actions = logits.shape[1]
    is_judged = (labels != NO_LABEL) & logits.any(axis=1)
    choices = logits[is_judged].argmax(axis=1)
    counts = confusion_matrix(choices, labels[is_judged], n_actions)
    fitted = _Likelihood(n_actions, agreement=(np.trace(counts) + 1) / (counts.sum() + 2))

    count = SAMPLE_ROWS // max(WINDOW, min(n_actions, MOST_LABELS))
    rows = at_most(np.arange(0, len(labels), WINDOW), stream, count) + np.arange(WINDOW)[:, None]
    previous = timeline.later(labels, -1, NO_LABEL)
    columns = [logits, surprises, np.where(is_judged, labels, NO_LABEL), previous, mistakes]
    windows = [torch.from_numpy(c.take(rows, axis=0, mode="clip")) for c in columns]
    windows[2][torch.from_numpy(rows >= len(labels))] = NO_LABEL
    fitted.fit(*windows, torch.from_numpy(timeline.is_first.take(rows, mode="clip")))

    fitted.requires_grad_(False)
    reliability, staleness = fitted.reliability().numpy(), fitted.share("staleness").item()
    noise = 1 - np.average(reliability, weights=counts.sum(axis=1) + 1) * (1 - staleness)
    slips = float(np.clip(SLIP_SHARE * noise, FEWEST_SLIPS, MOST_SLIPS))
    wrong = (counts + 1) * (1 - np.eye(n_actions))

    def chain_of(logits: np.ndarray, surprises: np.ndarray) -> Chain:
        scales = fitted.inverse_temperatures(torch.from_numpy(surprises)).numpy()
        probabilities = special.softmax(logits * scales[:, None], axis=1)
        return Chain(
            probabilities=(1 - slips) * probabilities + slips / n_actions,
            persistence=fitted.persistence().item(),
            reliability=reliability,
            staleness=staleness,
            mistakes=wrong / wrong.sum(axis=1, keepdims=True),
            slips=fitted.share("slips").item(),
            spread=fitted.share("spread").item(),
            shares=probabilities.mean(axis=0),
        )

    return chain_of


class _Likelihood(nn.Module):
    """The likelihood that `Chain.posterior` assumes, over (WINDOW, windows) rows."""

    def __init__(self, n_actions: int, agreement: float) -> None:
        super().__init__()
        self._starts = {**STARTS, "reliability": special.logit(agreement)}
        self.moves = nn.Parameter(torch.zeros(len(self._starts)))
        self.by_action = nn.Parameter(torch.zeros(n_actions))
        self._doubt_price = DOUBT_PRICE * (1 - agreement)

    def _weight(self, name: str) -> Tensor:
        return (self._starts[name] + self.moves[list(self._starts).index(name)]).clamp(-12, 12)

    def share(self, name: str) -> Tensor:
        return self._weight(name).sigmoid()

    def inverse_temperatures(self, surprises: Tensor) -> Tensor:
        return (self._weight("sharpness") + self._weight("surprise") * surprises).clamp(max=3).exp()

    def persistence(self) -> Tensor:
        return 1 + self._weight("persistence").exp()

    def reliability(self) -> Tensor:
        return (self._weight("reliability") + self.by_action).sigmoid()

    def fit(self, *windows: Tensor) -> None:
        optimiser = torch.optim.LBFGS(
            self.parameters(),
            max_iter=ITERATIONS,
            tolerance_change=0.01,
            line_search_fn="strong_wolfe",
        )

        def closure() -> Tensor:
            optimiser.zero_grad()
            loss = self._loss(*windows) + PULL_TO_START * self.moves.square().sum()
            loss = loss + self.by_action.square().sum()
            loss.backward()
            return loss.detach()

        optimiser.step(closure)

    def _loss(
        self,
        logits: Tensor,
        surprises: Tensor,
        labels: Tensor,
        previous: Tensor,
        mistakes: Tensor,
        is_first: Tensor,
    ) -> Tensor:
        # Actions go before windows, since torch is slow along a short last axis.
        logits, mistakes = logits.mT.contiguous(), mistakes.mT.contiguous()
        labels, previous, is_first = labels[:, None], previous[:, None], is_first[:, None]
        probabilities = (logits * self.inverse_temperatures(surprises)[:, None]).softmax(dim=1)
        probabilities = probabilities.lerp(torch.tensor(1 / logits.shape[1]), self.share("slips"))
        mistakes = mistakes.lerp(torch.tensor(1 / (logits.shape[1] - 1)), self.share("spread"))
        doubt = ((1 - probabilities.square().sum(dim=1, keepdim=True)) * (labels != NO_LABEL)).sum()
        right = self.reliability()[:, None]
        is_label = labels == torch.arange(len(right))[:, None]
        fresh = torch.where(is_label, right, (1 - right) * mistakes)
        stale = self.share("staleness") * (previous != NO_LABEL)
        given = fresh.lerp((labels == previous).float(), stale)
        explained = probabilities * torch.where(labels == NO_LABEL, 1, given + 1e-8)
        extras = (self.persistence() - 1) * ~is_first
        normalisers = 1 + extras * probabilities

        belief, total = None, torch.zeros(())
        for joint, extra, normaliser in zip(explained, extras, normalisers, strict=True):
            if belief is not None:
                before = belief / normaliser
                joint = joint * (before.sum(dim=0) + extra * before)
            likelihood = joint.sum(dim=0)
            belief, total = joint / likelihood, total + likelihood.log().sum()
        return self._doubt_price * doubt - total
