"""Choosing where tensors live, and how many threads work on them."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from usn.errors import UsnError


def resolve_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU when there is one, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UsnError(f"the device is '{name}', but torch finds no such GPU. Use auto or cpu.")
    return device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
