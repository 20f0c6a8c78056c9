"""A saved policy: safetensors weights with JSON beside them, described in docs/formats.md."""

import json
from collections.abc import Callable, Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError

from usn.config.registry import PluginSettings
from usn.errors import UsnError
from usn.policies.description import PolicyDescription
from usn.policies.policy import PolicyStack
from usn.runtime.files import PathLike, atomic_write
from usn.runtime.outputs import check_replaceable
from usn.spaces import ActionSpace, ObservationSpace

FORMAT_VERSION = 2
DESCRIPTION_FILE = "policy.json"
WEIGHTS_FILE = "weights.safetensors"


def encode_policies(stack: PolicyStack) -> dict[str, bytes]:
    """The files' contents by name, in the order to write them: the description comes last."""
    weights = safetensors.torch.save(
        {name: tensor.clone().contiguous() for name, tensor in stack.tensors.items()}
    )
    description = {
        "format_version": FORMAT_VERSION,
        "weights_sha256": sha256(weights).hexdigest(),
        **stack.description.model_dump(mode="json"),
    }
    return {WEIGHTS_FILE: weights, DESCRIPTION_FILE: json.dumps(description, indent=2).encode()}


def decode_policies(read: Callable[[str], bytes]) -> PolicyStack:
    """Rebuild a stack, given a function that reads one of its files by name.

    Its members are built with whatever encoder it names, so this is for a project's own data.
    """
    stored = json.loads(read(DESCRIPTION_FILE))
    if stored["format_version"] > FORMAT_VERSION:
        raise UsnError(
            f"it has format version {stored['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade usn."
        )
    weights = read(WEIGHTS_FILE)
    if sha256(weights).hexdigest() != stored["weights_sha256"]:
        raise UsnError(f"{WEIGHTS_FILE} is not the file that {DESCRIPTION_FILE} was saved with.")
    description = PolicyDescription.model_validate(_upgraded(stored))
    return PolicyStack(description, safetensors.torch.load(weights))


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew only sizes. Its weights need no change."""
    if stored["format_version"] > 1:
        return stored
    shape = stored.get("frame_shape") or [stored["observation_size"]]
    return stored | {
        "observation_space": ObservationSpace.of_states(shape),
        "action_space": ActionSpace.of_size(stored["n_actions"]),
    }


def check_policy_folder(
    folder: PathLike, force: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Refuse a folder in which saving would replace anything but one policy saved earlier."""

    def is_own(_: Path) -> bool:
        stored = json.loads(Path(folder, DESCRIPTION_FILE).read_bytes())
        is_a_studys = Path(folder).parent.name == DESCRIPTION_FILE
        return "weights_sha256" in stored and len(stored["members"]) == 1 and not is_a_studys

    for path in policy_files(folder):
        check_replaceable(path, is_own, force, inputs)


def policy_files(path: PathLike) -> tuple[Path, Path]:
    """The description and the weights, given a policy's folder or its policy.json."""
    given = Path(path)
    folder = given.parent if given.name == DESCRIPTION_FILE and given.is_file() else given
    return folder / DESCRIPTION_FILE, folder / WEIGHTS_FILE


def save_policies(stack: PolicyStack, folder: PathLike) -> None:
    for name, content in encode_policies(stack).items():
        with atomic_write(Path(folder, name)) as file:
            file.write(content)


def load_policies(
    path: PathLike,
    encoder: str | None = None,
    may_import: Callable[[str], bool] = lambda kind: False,
) -> PolicyStack:
    """Read a folder of saved policies. The path of its policy.json does as well.

    A file must not choose code to run, so a network of the user's own is built from
    `encoder`, and without that is refused unless `may_import` allows the one that it names.
    """
    described, _ = policy_files(path)
    if not described.is_file():
        raise UsnError(
            f"{path} is not a saved policy: a folder with {DESCRIPTION_FILE} and {WEIGHTS_FILE}."
        )
    try:
        stack = decode_policies(lambda name: described.with_name(name).read_bytes())
        own = stack.description.encoder
        if own and encoder:
            stack = stack.described(encoder=PluginSettings(kind=encoder, **own.keywords))
        elif own and not may_import(own.kind):
            raise UsnError(
                f"its network is {own.kind}, and a file may not choose code to run. If you trust "
                f"it, say so with `--encoder {own.kind}` (in Python, encoder=...)."
            )
        stack.member(0)  # Building it checks the weights against the description.
    except (ValueError, KeyError, TypeError, OSError, RuntimeError, SafetensorError) as error:
        raise UsnError(f"cannot load the policy in {path}: {error}") from error
    return stack
