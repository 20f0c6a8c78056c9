"""A saved policy: safetensors weights with JSON beside them, described in docs/formats.md."""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import safetensors.torch

from usn.errors import UsnError
from usn.policies.policy import Policy, PolicyDescription, PolicyStack
from usn.runtime.files import PathLike, atomic_write

FORMAT_VERSION = 1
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
    """Rebuild a stack, given a function that reads one of its files by name."""
    stored = json.loads(read(DESCRIPTION_FILE))
    if stored["format_version"] > FORMAT_VERSION:
        raise UsnError(
            f"it has format version {stored['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade usn."
        )
    weights = read(WEIGHTS_FILE)
    if sha256(weights).hexdigest() != stored["weights_sha256"]:
        raise UsnError(f"{WEIGHTS_FILE} is not the file that {DESCRIPTION_FILE} was saved with.")
    return PolicyStack(PolicyDescription.model_validate(stored), safetensors.torch.load(weights))


def save_policies(stack: PolicyStack, folder: PathLike) -> None:
    for name, content in encode_policies(stack).items():
        with atomic_write(Path(folder, name)) as file:
            file.write(content)


def load_policies(path: PathLike) -> PolicyStack:
    """Read a folder of saved policies. The path of its policy.json does as well."""
    given = Path(path)
    folder = given.parent if given.name == DESCRIPTION_FILE and given.is_file() else given
    if not (folder / DESCRIPTION_FILE).is_file():
        raise UsnError(
            f"{path} is not a saved policy: a folder with {DESCRIPTION_FILE} and {WEIGHTS_FILE}."
        )
    try:
        return decode_policies(lambda name: (folder / name).read_bytes())
    except (ValueError, KeyError, TypeError, OSError, safetensors.SafetensorError) as error:
        raise UsnError(f"cannot load the policy in {path}: {error}") from error


def load_policy(path: PathLike, member: int | None = None) -> Policy:
    """Load a saved policy. `member` picks one from a study's stack."""
    policy = load_policies(path).member(member)
    if not all(tensor.isfinite().all() for tensor in policy.tensors.values()):
        raise UsnError(f"this policy in {path} diverged in training: its weights are not finite.")
    return policy
