"""Where jobs run: in this process, on a local Dask cluster, or on one that is already up."""

import logging
import os
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from usn.errors import UsnError
from usn.runtime.progress import console, hide_progress
from usn.sweep.job import Job

CONNECT_SECONDS = 10


class InProcess:
    """Runs each job as it is submitted."""

    def slots(self) -> int:
        return 1

    def submit(self, job: Job) -> Future[None]:
        future: Future[None] = Future()
        try:
            job.run()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)
        return future

    def close(self) -> None:
        pass


class DaskWorkers:
    """Connects on first use, so that a sweep with nothing to do starts no cluster."""

    def __init__(self, workers: int | None = None, scheduler: str | None = None) -> None:
        self._workers, self._scheduler = workers, scheduler
        self._resources = ExitStack()

    def slots(self) -> int:
        if "_client" not in vars(self):
            return 1
        # Asked each time: workers may join or leave. With none, a job waits in the scheduler.
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, job: Job) -> Future[None]:
        executor = self._client.get_executor(pure=False)
        return executor.submit(_run_on_worker, job)

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def _client(self) -> Any:
        from distributed import Client

        # Its import sets INFO, and it logs every closed connection. The runner reports failures.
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


def _run_on_worker(job: Job) -> None:
    hide_progress()
    job.run()
