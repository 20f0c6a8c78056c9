"""Getting the fastest exact matrix products out of torch."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

# Below this many multiplications, a call to oneDNN costs more than it saves.
WORTHWHILE_FROM = 4_000_000
# And below this many, threads spend longer waiting for each other than they save.
THREADS_FROM = 12_000_000


def threads_for(multiplications: float) -> int:
    return torch.get_num_threads() if multiplications >= THREADS_FROM else 1


@contextmanager
def fast_batched_products(multiplications: float = WORTHWHILE_FROM) -> Iterator[None]:
    """Send float32 `bmm` to oneDNN, which is twice as fast as MKL on AMD's AVX-512 processors.

    torch does that only when oneDNN is allowed to round to bfloat16. oneDNN takes up the offer
    only on processors with AMX, so it is not made there. A test checks that products stay exact.
    `multiplications` is about how many the largest product has.
    """
    processor = torch.cpu.get_capabilities()
    settings = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = settings.fp32_precision
    is_exact = processor.get("avx512_bf16") and not processor.get("amx_tile")
    if is_exact and multiplications >= WORTHWHILE_FROM:
        settings.fp32_precision = "bf16"
    try:
        yield
    finally:
        settings.fp32_precision = before
