"""Experts that users bring: a saved policy, or a stable-baselines3 zip read as weights only."""

import io
import json
import pickle
import re
import zipfile
from math import prod
from pathlib import Path
from typing import Any, Literal

import torch

from usn.errors import UsnError
from usn.experts.weights import ACTOR_LAYERS, Q_LAYERS, QUANTILE_LAYERS, policy_tensors
from usn.policies.policy import PolicyDescription, PolicyStack
from usn.policies.saving import load_policies

MAX_ENTRY_BYTES = 2**30
NATURE_CNN = [["cnn.0"], ["cnn.2"], ["cnn.4"], ["linear.0"]]
SUPPORTED = "usn reads an MlpPolicy, or the stock CnnPolicy with ReLU throughout."


def load_expert(path: Path) -> PolicyStack:
    return _read_zip(path) if path.suffix.lower() == ".zip" else load_policies(path)


def _read_zip(path: Path) -> PolicyStack:
    try:
        with zipfile.ZipFile(path) as archive:
            if (
                max(archive.getinfo(name).file_size for name in ("data", "policy.pth"))
                > MAX_ENTRY_BYTES
            ):
                raise UsnError(f"{path} unpacks to more than the limit of 1 GiB.")
            # `data` is JSON. The pickles inside it stay unopened strings.
            data = json.loads(archive.read("data"))
            content = io.BytesIO(archive.read("policy.pth"))
        weights = torch.load(content, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UsnError(f"{path} holds more than weights, and usn will not unpickle it.") from error
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError, OSError, RuntimeError) as error:
        raise UsnError(f"{path} is not a stable-baselines3 model: {error}") from error

    kinds = (Q_LAYERS, QUANTILE_LAYERS, ACTOR_LAYERS)
    layers = next((k for k in kinds if any(name.startswith(k[-1]) for name in weights)), None)
    if layers is None or "log_std" in weights:
        raise UsnError(f"{path} must be a PPO, A2C, DQN or QR-DQN model with discrete actions.")
    extracted = [name for name in weights if name.startswith(layers[0])]
    found = [re.findall(r"(?:cnn|linear)\.\d", name) for name in extracted[::2]]
    if extracted and found != NATURE_CNN:
        raise UsnError(f"{path} has a feature extractor of its own. {SUPPORTED}")
    if extracted and data.get("policy_kwargs", {}).get("normalize_images") is False:
        raise UsnError(f"{path} has normalize_images off, so the scale of its pixels is unknown.")
    tensors = policy_tensors(weights, layers)
    try:
        if layers == QUANTILE_LAYERS:
            n_actions = int(data["action_space"]["n"])
            for name in ("head.weight", "head.bias"):
                tensors[name] = tensors[name].unflatten(0, (-1, n_actions)).mean(0)
        sees_frames = "conv.0.weight" in tensors
        frame_shape = tuple(data["observation_space"]["_shape"]) if sees_frames else None
    except KeyError as error:
        raise UsnError(
            f"{path} does not state its spaces. Save it with version 1.1 or later."
        ) from error

    def widths(kind: str) -> tuple[int, ...]:
        return tuple(len(t) for name, t in tensors.items() if re.fullmatch(rf"{kind}.*bias", name))

    activation = _activation(data, path, default="Tanh" if layers == ACTOR_LAYERS else "ReLU")
    if extracted and activation != "relu" and len(widths("trunk")) > 1:
        raise UsnError(f"{path} has Tanh layers after its convolutions. {SUPPORTED}")
    description = PolicyDescription(
        observation_size=prod(frame_shape) if frame_shape else len(tensors["mean"]),
        n_actions=len(tensors["head.bias"]),
        hidden=widths("trunk"),
        frame_shape=frame_shape,
        channels=widths("conv"),
        activation="relu" if sees_frames else activation,
        members=({},),
        provenance={"supplied": path.name},
    )
    return PolicyStack(description, {name: tensor[None] for name, tensor in tensors.items()})


def _activation(data: dict[str, Any], path: Path, default: str) -> Literal["relu", "tanh"]:
    printed_class = str(data.get("policy_kwargs", {}).get("activation_fn", default))
    name = printed_class.rstrip("'>").rpartition(".")[2]
    if name not in ("ReLU", "Tanh"):
        raise UsnError(f"{path} uses the activation {name}; usn reads ReLU and Tanh networks.")
    return "relu" if name == "ReLU" else "tanh"
