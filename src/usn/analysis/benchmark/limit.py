"""How near behavioural cloning comes to the rate of the cores' own matrix products."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing import get_context
from threading import Barrier
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from usn.analysis.benchmark.learners import BATCH_SIZE, STACK_SIZE, random_play, stack_trainer
from usn.learners.kernels import fast_batched_products

WIDTHS = (8, 64, 64, 4)
MEMBERS, UPDATES = STACK_SIZE, 300
SIDE, PRODUCTS = 1024, 15
# Each layer has a product forward and two backward, but the states need no gradient.
OPERATIONS = 2 * BATCH_SIZE * (3 * sum(a * b for a, b in pairwise(WIDTHS)) - WIDTHS[0] * WIDTHS[1])


@dataclass(frozen=True)
class Utilisation:
    """In each repeat, summed over the cores.

    Attributes:
        limit: float32 operations a second in large square products, by the fastest library.
        updates: model-updates a second, by objective.
    """

    limit: list[float]
    updates: dict[str, list[float]]

    def shares(self, objective: str) -> list[float]:
        return (np.array(self.updates[objective]) * OPERATIONS / self.limit).tolist()


def measure_utilisation(cores: int, repeats: int) -> Utilisation:
    """With a process of one thread for each core, all doing the same thing at the same time."""
    context = get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:
        barrier = manager.Barrier(cores)
        rates = np.sum(list(pool.map(_on_one_core, [barrier] * cores, [repeats] * cores)), axis=0)
    *products, plain, usn = rates.T
    return Utilisation(
        np.max(products, axis=0).tolist(), {"ce": plain.tolist(), "usn": usn.tolist()}
    )


def _on_one_core(barrier: Barrier, repeats: int) -> list[list[float]]:
    """For each repeat, the rates of three libraries' products and of two objectives."""
    torch.set_num_threads(1)
    square, data = torch.randn(SIDE, SIDE), random_play()

    def rate(work: Callable[[int], Any], count: int, worth: float) -> float:
        work(2)
        barrier.wait()
        start = time.perf_counter()
        work(count)
        return count * worth / (time.perf_counter() - start)

    def products(matrix: Any) -> float:
        return rate(lambda n: [(matrix @ matrix).shape for _ in range(n)], PRODUCTS, 2 * SIDE**3)

    stacks = [stack_trainer(data, "bc", WIDTHS[1], kind, MEMBERS) for kind in ("ce", "usn")]
    with threadpool_limits(1):
        return [
            [
                products(square),
                products(square.numpy()),
                fast_batched_products()(products)(square),
                *(rate(stack, UPDATES, MEMBERS) for stack in stacks),
            ]
            for _ in range(repeats)
        ]
