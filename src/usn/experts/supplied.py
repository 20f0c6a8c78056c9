"""Experts that users bring: a saved policy, or a stable-baselines3 zip read as weights only."""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from usn.errors import UsnError
from usn.experts.weights import ACTOR_LAYERS, Q_LAYERS, QUANTILE_LAYERS, policy_tensors
from usn.policies.activations import Activation
from usn.policies.description import PolicyDescription
from usn.policies.policy import PolicyStack
from usn.policies.saving import load_policies
from usn.spaces import ActionSpace, ObservationSpace

MAX_ENTRY_BYTES = 2**30
NATURE_CNN = [["cnn.0"], ["cnn.2"], ["cnn.4"], ["linear.0"]]
STOCK_EXTRACTOR = re.compile(
    r"<class 'stable_baselines3\.[\w.]+\.(FlattenExtractor|CombinedExtractor|NatureCNN)'>"
)
STOCK_POLICY = re.compile(r"stable_baselines3\..*|sb3_contrib\.(qrdqn|common\.maskable)\..*")
SUPPORTED = "usn reads an MlpPolicy, or the stock CnnPolicy with ReLU throughout."


def load_expert(
    path: Path,
    raw_observations: bool = False,
    may_import: Callable[[str], bool] = lambda encoder: False,
) -> PolicyStack:
    if path.suffix.lower() != ".zip":
        return load_policies(path, may_import=may_import)
    data, weights = _read_zip(path)
    kinds = (Q_LAYERS, QUANTILE_LAYERS, ACTOR_LAYERS)
    layers = next((k for k in kinds if any(name.startswith(k[-1]) for name in weights)), None)
    action_type = data.get("action_space", {}).get(":type:", "Discrete")
    if layers is None or "log_std" in weights or not re.search(r"\bDiscrete\b", action_type):
        raise UsnError(
            f"{path} must be a PPO, A2C, DQN or QR-DQN model with discrete actions, from one "
            "Discrete space."
        )
    _refuse_what_is_not_in_the_weights(path, data, weights, layers, raw_observations)
    try:
        return _as_policy(path, data, policy_tensors(weights, layers), layers)
    except KeyError as error:
        raise UsnError(
            f"{path} does not state its spaces. Save it with version 1.1 or later."
        ) from error


def _read_zip(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [archive.getinfo(name).file_size for name in ("data", "policy.pth")]
            if max(sizes) > MAX_ENTRY_BYTES:
                raise UsnError(f"{path} unpacks to more than the limit of 1 GiB.")
            # `data` is JSON. The pickles inside it are never loaded.
            data = json.loads(archive.read("data"))
            content = io.BytesIO(archive.read("policy.pth"))
        return data, torch.load(content, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UsnError(f"{path} holds more than weights, and usn will not unpickle it.") from error
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError, OSError, RuntimeError) as error:
        raise UsnError(f"{path} is not a stable-baselines3 model: {error}") from error


def _refuse_what_is_not_in_the_weights(
    path: Path,
    data: dict[str, Any],
    weights: dict[str, Tensor],
    layers: tuple[str, ...],
    raw_observations: bool,
) -> None:
    options = data.get("policy_kwargs", {})
    extracted = [name for name in weights if name.startswith(layers[0])]
    found = [re.findall(r"(?:cnn|linear)\.\d", name) for name in extracted[::2]]
    named = options.get("features_extractor_class")
    if (extracted and found != NATURE_CNN) or (named and not STOCK_EXTRACTOR.fullmatch(named)):
        raise UsnError(f"{path} has a feature extractor of its own. {SUPPORTED}")
    module = data.get("policy_class", {}).get("__module__")
    if module and not STOCK_POLICY.fullmatch(module):
        raise UsnError(f"{path} has a policy class from {module}. {SUPPORTED}")
    if extracted and options.get("normalize_images") is False:
        raise UsnError(f"{path} has normalize_images off, so the scale of its pixels is unknown.")
    # DQN saves this in any case, so only its return can give it away.
    if layers == ACTOR_LAYERS and data.get("_last_original_obs") and not raw_observations:
        raise UsnError(
            f"{path} was trained under VecNormalize, whose statistics are not in it. Record its "
            "episodes yourself, with the observations before normalising, and give them as the "
            "task's recordings_file. If norm_obs was off, set `expert.raw_observations: true`."
        )


def _as_policy(
    path: Path, data: dict[str, Any], tensors: dict[str, Tensor], layers: tuple[str, ...]
) -> PolicyStack:
    if layers == QUANTILE_LAYERS:
        n_actions = int(data["action_space"]["n"])
        for name in ("head.weight", "head.bias"):
            tensors[name] = tensors[name].unflatten(0, (-1, n_actions)).mean(0)

    def widths(kind: str) -> tuple[int, ...]:
        return tuple(len(t) for name, t in tensors.items() if re.fullmatch(rf"{kind}.*bias", name))

    activation = _activation(data, path, default="Tanh" if layers == ACTOR_LAYERS else "ReLU")
    shape = next(iter(tensors.values())).shape[1:]
    if widths("conv"):
        if activation != "relu" and len(widths("trunk")) > 1:
            raise UsnError(f"{path} has Tanh layers after its convolutions. {SUPPORTED}")
        shape, activation = data["observation_space"]["_shape"], "relu"
    description = PolicyDescription(
        observation_space=ObservationSpace.of_states(shape),
        action_space=ActionSpace.of_size(len(tensors["head.bias"])),
        hidden=widths("trunk"),
        channels=widths("conv"),
        activation=activation,
        members=({},),
        provenance={"supplied": path.name} | _training_return(data),
    )
    return PolicyStack(description, {name: tensor[None] for name, tensor in tensors.items()})


def _activation(data: dict[str, Any], path: Path, default: str) -> Activation:
    printed_class = str(data.get("policy_kwargs", {}).get("activation_fn", default))
    name = printed_class.rstrip("'>").rpartition(".")[2]
    if name not in ("ReLU", "Tanh"):
        raise UsnError(f"{path} uses the activation {name}; usn reads ReLU and Tanh networks.")
    return "relu" if name == "ReLU" else "tanh"


def _training_return(data: dict[str, Any]) -> dict[str, float]:
    """The mean return of its last training episodes, where the zip has them.

    They are in a pickle, which is only scanned for floats: each episode's return, then its time.
    """
    try:
        stored = base64.b64decode(data["ep_info_buffer"][":serialized:"])
        floats = [value for _, value, _ in pickletools.genops(stored) if isinstance(value, float)]
    except (KeyError, TypeError, ValueError):
        return {}
    times = floats[1::2]
    is_understood = times and len(floats) == 2 * len(times) and times == sorted(times)
    return {"training_return": fmean(floats[::2])} if is_understood else {}
