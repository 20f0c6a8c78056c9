"""Dask workers: a local cluster, or one that is already up."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from usn.errors import UsnError
from usn.runtime.progress import console

CONNECT_SECONDS = 10
WORKER_BYTES = 2 * 2**30
ITEMS_AT_ONCE = 4  # A task costs Dask a sixth of the time that a small video takes.

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def workers_that_fit() -> int:
    """One for each core that this process may use, as far as its memory allows."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(1, min(CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES))


def _map(function: Callable[[Item], Answer], items: list[Item]) -> list[Answer]:
    return list(map(function, items))


class Cluster:
    """Connects on first use, so that having nothing to do starts no cluster."""

    def __init__(self, workers: int | None = None, scheduler: str | None = None) -> None:
        if workers and scheduler:
            raise UsnError("give --workers or --scheduler, not both.")
        if workers is not None and not (isinstance(workers, int) and workers > 0):
            raise UsnError(f"workers must be a whole number from 1; got {workers!r}.")
        self._workers, self._scheduler = workers, scheduler
        self._resources = ExitStack()

    def slots(self) -> int:
        if "_client" not in vars(self):
            return 1
        # Asked each time: workers may join or leave. With none, a job waits in the scheduler.
        return max(1, sum(self._client.nthreads().values()))

    def call(self, function: Callable[[], Answer]) -> Future[Answer]:
        return self._client.get_executor(pure=False).submit(function)

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        """In order, with only a few answers waiting. With fewer than two workers, it runs here."""
        if not self._scheduler and (self._workers or 1) == 1:
            yield from map(function, items)
            return
        running, remaining = deque[Any](), iter(items)
        while batch := list(islice(remaining, ITEMS_AT_ONCE)):
            running.append(self._client.submit(_map, function, batch, pure=False))
            while len(running) > 2 * self.slots():
                yield from running.popleft().result()
        for own in running:
            yield from own.result()

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def _client(self) -> Any:
        from distributed import Client

        # Its import sets INFO, and it logs every closed connection. Our callers report failures.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        if self._scheduler is None:
            return self._resources.enter_context(Client(self._start_cluster()))
        try:
            client = self._resources.enter_context(Client(self._scheduler, timeout=CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise UsnError(
                f"no Dask scheduler answers at {self._scheduler}. Start one with `dask scheduler`."
            ) from error
        if not client.nthreads():
            console.print(f"Waiting for a worker: dask worker {self._scheduler} --nthreads 1")
        return client

    def _start_cluster(self) -> Any:
        import dask
        from dask.system import CPU_COUNT
        from distributed import LocalCluster

        assert self._workers is not None
        threads = os.environ.get("OMP_NUM_THREADS") or max(1, CPU_COUNT // self._workers)
        # This also drops Dask's MALLOC_TRIM_THRESHOLD_, under which every activation is
        # mapped and faulted in afresh.
        environment = {f"{library}_NUM_THREADS": threads for library in ("OMP", "MKL", "OPENBLAS")}
        settings = {
            "distributed.nanny.pre-spawn-environ": environment,
            "distributed.worker.profile.enabled": False,
        }
        self._resources.enter_context(dask.config.set(settings))
        cluster = LocalCluster(
            n_workers=self._workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=None,
            silence_logs=logging.CRITICAL,
        )
        return self._resources.enter_context(cluster)
