"""The calibration errors of appendix G: gaps between accuracy and confidence, within bins.

Work is done on (..., K, B) views. With few actions, reducing over the last axis is ten times
slower, and the stacked networks store their logits this way round.
"""

from typing import get_args

import torch
from torch import Tensor

from usn.config.objectives import CalibrationKind
from usn.errors import UsnError, describe_unknown

TACE_FLOOR = 0.01


@torch.no_grad()
def calibration_error(
    probabilities: Tensor, actions: Tensor, kind: CalibrationKind = "ece", bins: int = 15
) -> Tensor:
    """The calibration error of (..., B, K) probabilities against (..., B) labels, as (...).

    `ece`, `max_ce` and `rmsce` bin the top probability; `sce` bins every action's. Those bins
    have equal width and are closed on the left. `ace` and `tace` use bins of equal count, and
    `tace` leaves out probabilities up to 0.01. Empty bins do not count.
    """
    if kind not in get_args(CalibrationKind):
        raise UsnError(describe_unknown("calibration error", kind, get_args(CalibrationKind)))
    if bins < 1:
        raise UsnError(f"bins must be at least 1; got {bins}.")
    check_labels(probabilities, actions)
    by_action, labels = probabilities.mT, actions.long()
    batch_size = labels.shape[-1]

    if kind in ("ece", "max_ce", "rmsce"):
        confidence, predicted = by_action.max(-2)
        gaps, counts = _bin_gaps(confidence, predicted == labels, _by_width(confidence, bins), bins)
        if kind == "max_ce":
            return gaps.amax(-1)
        if kind == "ece":
            return (gaps * counts).sum(-1) / batch_size
        return ((gaps.square() * counts).sum(-1) / batch_size).sqrt()

    every_action = torch.arange(by_action.shape[-2], device=labels.device)
    is_label = labels.unsqueeze(-2) == every_action.unsqueeze(-1)
    if kind == "sce":
        gaps, counts = _bin_gaps(by_action, is_label, _by_width(by_action, bins), bins)
        return (gaps * counts).sum(-1).mean(-1) / batch_size

    ordered, order = by_action.sort(dim=-1, stable=True)
    kept = ordered > TACE_FLOOR if kind == "tace" else torch.ones_like(is_label)
    gaps, counts = _bin_gaps(ordered, is_label.gather(-1, order), _by_count(kept, bins), bins)
    # Counts differ by one at most; weighting by them is Eq. 14 wherever they divide evenly.
    per_action = (gaps * counts).sum(-1) / counts.sum(-1).clamp(min=1)
    return per_action.sum(-1) / kept.any(-1).sum(-1).clamp(min=1)


def check_labels(scores: Tensor, actions: Tensor) -> None:
    """Refuse labels that do not fit (..., B, K) scores."""
    if scores.ndim < 2 or scores.shape[:-1] != actions.shape or actions.numel() == 0:
        raise UsnError(
            "expected (..., B, K) scores and (..., B) actions, with B above 0; "
            f"got {tuple(scores.shape)} and {tuple(actions.shape)}."
        )
    if actions.is_floating_point():
        raise UsnError(f"actions must be integers; got {actions.dtype}.")
    lowest, highest = map(int, actions.aminmax())
    if lowest < 0 or highest >= scores.shape[-1]:
        raise UsnError(
            f"actions must lie in 0 to {scores.shape[-1] - 1}; got {lowest} to {highest}."
        )


def _by_width(values: Tensor, bins: int) -> Tensor:
    # Clamping after the cast also keeps a diverged member's NaN inside the bins.
    return (values * bins).long().clamp_(0, bins - 1)


def _by_count(kept: Tensor, bins: int) -> Tensor:
    """Bins for sorted values, cut at rank round(i * n / bins). Others go to bin `bins`."""
    n_kept = kept.sum(-1, keepdim=True)
    cuts = (torch.arange(1, bins, device=kept.device) * n_kept / bins).round().long()
    return torch.searchsorted(cuts, kept.cumsum(-1) - 1, right=True).masked_fill_(~kept, bins)


def _bin_gaps(values: Tensor, hits: Tensor, bin_of: Tensor, bins: int) -> tuple[Tensor, Tensor]:
    """|accuracy - confidence| and the count in each bin, both (..., bins)."""
    empty = values.new_zeros(*values.shape[:-1], bins + 1)
    excess = empty.scatter_add(-1, bin_of, values - hits.to(values.dtype))[..., :bins]
    counts = empty.scatter_add(-1, bin_of, torch.ones_like(values))[..., :bins]
    return excess.abs() / counts.clamp(min=1), counts
