"""Other libraries' networks as the tensors of our policy format."""

from collections.abc import Mapping

import torch
from torch import Tensor


def policy_tensors(weights: Mapping[str, Tensor], prefixes: tuple[str, ...]) -> dict[str, Tensor]:
    """Collect the linear layers under `prefixes`, in order. The last one becomes the head."""
    layers = [
        name.removesuffix(".weight")
        for prefix in prefixes
        for name in weights
        if name.startswith(prefix) and name.endswith(".weight")
    ]
    size = weights[f"{layers[0]}.weight"].shape[1]
    tensors = {"mean": torch.zeros(size), "scale": torch.ones(size)}
    for depth, layer in enumerate(layers):
        name = "head" if layer == layers[-1] else f"trunk.{depth}"
        for part in ("weight", "bias"):
            tensors[f"{name}.{part}"] = weights[f"{layer}.{part}"].detach().cpu().float().clone()
    return tensors


# Where stable-baselines3 keeps the layers that choose an action. Version 1 had shared layers.
ACTOR_LAYERS = ("mlp_extractor.shared_net.", "mlp_extractor.policy_net.", "action_net.")
Q_LAYERS = ("q_net.q_net.",)
