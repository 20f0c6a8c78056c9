"""Experts that users bring: a saved policy, or a stable-baselines3 zip read as weights only."""

import io
import json
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any, Literal

import torch

from usn.errors import UsnError
from usn.experts.weights import ACTOR_LAYERS, Q_LAYERS, policy_tensors
from usn.learners.policy import PolicyDescription, PolicyStack
from usn.learners.policy_format import load_policies

MAX_ENTRY_BYTES = 2**30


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

    is_dqn = any(name.startswith(Q_LAYERS) for name in weights)
    is_mlp = not any("features_extractor" in name for name in weights)
    if not is_mlp or "log_std" in weights or not (is_dqn or "action_net.weight" in weights):
        raise UsnError(f"{path} must be a PPO, A2C or DQN MlpPolicy with discrete actions.")
    tensors = policy_tensors(weights, Q_LAYERS if is_dqn else ACTOR_LAYERS)
    description = PolicyDescription(
        observation_size=len(tensors["mean"]),
        n_actions=len(tensors["head.bias"]),
        hidden=tuple(len(t) for name, t in tensors.items() if re.fullmatch(r"trunk.*bias", name)),
        activation=_activation(data, path, default="ReLU" if is_dqn else "Tanh"),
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
