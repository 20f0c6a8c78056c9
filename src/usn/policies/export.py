"""A policy as an ONNX model."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from usn.policies.policy import Policy
from usn.runtime.files import PathLike, atomic_write
from usn.runtime.outputs import check_replaceable

DESCRIBED = {"action_names", "observation_space", "action_space"}


def is_export(path: Path) -> bool:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    outputs = [output.name for output in model.graph.output]
    keys = [entry.key for entry in model.metadata_props]
    return outputs in (["actions"], ["actions", "probabilities"]) and "action_names" in keys


def export_onnx(policy: Policy, path: PathLike, force: bool = False) -> None:
    """The model maps a batch of `observations` to `actions`, and `probabilities` if discrete."""
    check_replaceable(path, is_export, force)
    description, space = policy.description, policy.description.observation_space
    example = torch.from_numpy(np.zeros((2, *space.input_shape), space.state_space.dtype))
    # The exporter reports on optional packages and on its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            policy.eval(),
            (example,),
            input_names=["observations"],
            output_names=list(policy.network.head.OUTPUTS),
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Stack traces, with the paths of this installation.
    described = description.model_dump(mode="json", include=DESCRIBED)
    for key, value in (described | {"feature_names": space.feature_names}).items():
        model.metadata_props.add(key=key, value=json.dumps(value))
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
