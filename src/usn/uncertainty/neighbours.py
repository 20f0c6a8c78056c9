"""Nonparametric uncertainty quantification: a kernel vote among a network's embeddings."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from usn.errors import UsnError

NEIGHBOURS = 20
BANDWIDTH_CANDIDATES = 5
QUERY_ROWS = 1024


class NUQ:
    """Fitted to (N, d) reference embeddings and their (N,) labels.

    With no `bandwidth`, it takes the one under which the references best predict each other.
    """

    def __init__(
        self, embeddings: Tensor, labels: Tensor, n_classes: int, bandwidth: float | None = None
    ) -> None:
        if len(embeddings) < 2 or len(embeddings) != len(labels):
            raise UsnError(
                f"NUQ needs 2 references or more, each with a label; got {len(embeddings)} "
                f"embeddings and {len(labels)} labels."
            )
        self._embeddings = embeddings
        self._one_hot = functional.one_hot(labels.long(), n_classes).double()
        self.bandwidth = bandwidth or self._best_bandwidth(labels)

    def __call__(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The aleatoric and the epistemic uncertainty of each of (M, d) other embeddings."""
        votes = self._votes(*self._nearest(embeddings, NEIGHBOURS), self.bandwidth)
        # The votes include one pseudo-count, shared out by the classes' frequencies.
        weight = votes.sum(-1)
        top = votes.amax(-1) / weight
        # The kernel's constant, which vanishes in many dimensions, is left out.
        return 1 - top, 2 * math.sqrt(2 / math.pi) * (top * (1 - top) / weight).sqrt()

    def _nearest(self, embeddings: Tensor, count: int) -> tuple[Tensor, Tensor]:
        count = min(count, len(self._embeddings))
        found = [
            torch.cdist(rows, self._embeddings).topk(count, largest=False)
            for rows in embeddings.split(QUERY_ROWS)
        ]
        return torch.cat([f.values for f in found]).double(), torch.cat([f.indices for f in found])

    def _votes(self, distances: Tensor, neighbours: Tensor, bandwidth: float) -> Tensor:
        kernel = torch.exp(-0.5 * (distances / bandwidth).square())
        return (kernel.unsqueeze(-1) * self._one_hot[neighbours]).sum(1) + self._one_hot.mean(0)

    def _best_bandwidth(self, labels: Tensor) -> float:
        distances, neighbours = self._nearest(self._embeddings, NEIGHBOURS + 1)
        is_itself = neighbours == torch.arange(len(labels))[:, None]
        apart = distances[~is_itself & (distances > 0)]
        if not len(apart):
            return 1.0
        distances[is_itself] = torch.inf

        def accuracy(bandwidth: float) -> float:
            guesses = self._votes(distances, neighbours, bandwidth).argmax(-1)
            return (guesses == labels).double().mean().item()

        ends = apart.min().log10().item(), apart.max().log10().item()
        return max(torch.logspace(*ends, BANDWIDTH_CANDIDATES).tolist(), key=accuracy)
