"""A policy as an ONNX model."""

import json
import logging
import warnings

import torch

from usn.policies.policy import Policy
from usn.runtime.files import PathLike, atomic_write


def export_onnx(policy: Policy, path: PathLike) -> None:
    """The model maps a batch of `observations` to `actions` and `probabilities`."""
    dtype = torch.uint8 if policy.description.frame_shape else torch.float32
    # The exporter reports on optional packages and on its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            policy.eval(),
            (torch.zeros(2, *policy.description.state_shape, dtype=dtype),),
            input_names=["observations"],
            output_names=["actions", "probabilities"],
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Stack traces, with the paths of this installation.
    model.metadata_props.add(key="action_names", value=json.dumps(policy.description.action_names))
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
