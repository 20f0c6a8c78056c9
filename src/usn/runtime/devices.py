"""Choosing where tensors live, and how many threads work on them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from usn.errors import UsnError

_global_generators = threading.Lock()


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


@contextmanager
def library_turn(is_costly: bool, device: str) -> Iterator[torch.device]:
    """A turn with stable-baselines3 or d3rlpy, which draw from the process's global generators.

    Small networks train fastest on one CPU thread, and the result then does not depend on how
    many workers share the machine. Costly ones get the device and all the threads.
    """
    with _global_generators:
        threads, device = (torch.get_num_threads(), device) if is_costly else (1, "cpu")
        with torch_threads(threads):
            yield resolve_device(device)
