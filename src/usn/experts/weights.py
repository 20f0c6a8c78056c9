"""Other libraries' networks as the tensors of our policy format."""

from collections.abc import Mapping

import torch
from torch import Tensor

# Where stable-baselines3 keeps the layers that choose an action. Version 1 had shared layers.
ACTOR_LAYERS = (
    "features_extractor.",
    "mlp_extractor.shared_net.",
    "mlp_extractor.policy_net.",
    "action_net.",
)
Q_LAYERS = ("q_net.features_extractor.", "q_net.q_net.")
QUANTILE_LAYERS = ("quantile_net.features_extractor.", "quantile_net.quantile_net.")


def tensor_names(weights: Mapping[str, Tensor], prefixes: tuple[str, ...]) -> dict[str, str]:
    """Their name for each of ours, for the layers under `prefixes`. The last one is the head."""
    layers = [
        name.removesuffix(".weight")
        for prefix in prefixes
        for name in weights
        if name.startswith(prefix) and name.endswith(".weight")
    ]
    n_convolutions = sum(weights[f"{layer}.weight"].ndim == 4 for layer in layers)
    ours = [f"conv.{depth}" for depth in range(n_convolutions)]
    ours += [f"trunk.{depth}" for depth in range(len(layers) - n_convolutions - 1)]
    return {
        f"{name}.{part}": f"{layer}.{part}"
        for name, layer in zip([*ours, "head"], layers, strict=True)
        for part in ("weight", "bias")
    }


def policy_tensors(weights: Mapping[str, Tensor], prefixes: tuple[str, ...]) -> dict[str, Tensor]:
    """Copies of those layers, for a network that takes its observations as they come."""
    return {
        ours: weights[theirs].detach().cpu().float().clone(memory_format=torch.contiguous_format)
        for ours, theirs in tensor_names(weights, prefixes).items()
    }
