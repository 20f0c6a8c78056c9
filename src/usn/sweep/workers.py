"""Dask workers: a local cluster, or one that is already up."""

import logging
import os
import pickle
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cached_property, partial
from importlib import import_module
from typing import Any

from usn.errors import UsnError
from usn.project.folder import use_project_code
from usn.runtime.progress import console, hide_progress
from usn.sweep.code_version import library_version, module_digest
from usn.sweep.job import Job
from usn.sweep.provenance import Provenance, first_few

CONNECT_SECONDS = 10
WORKER_BYTES = 2 * 2**30


def workers_that_fit() -> int:
    """One for each core that this process may use, as far as its memory allows."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(1, min(CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES))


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
        import cloudpickle
        from kedro.framework.project import PACKAGE_NAME

        # As bytes, which the scheduler passes on unopened, and a worker opens after its checks.
        arguments = cloudpickle.dumps(job), job.provenance, PACKAGE_NAME or "usn"
        return self._client.get_executor(pure=False).submit(partial(_run_on_worker, *arguments))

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


def _run_on_worker(job: bytes, provenance: Provenance, package: str) -> None:
    hide_progress()
    use_project_code()
    _check_same_code(provenance)
    # A project may register its environments there, as it has in the sweep's process.
    if module_digest(f"{package}.settings"):
        import_module(f"{package}.settings")
    pickle.loads(job).run()


def _check_same_code(provenance: Provenance) -> None:
    assert isinstance(provenance.code, dict)
    cure = (
        "Install the same packages on every machine, and start each worker afresh, "
        "in a copy of the project's folder."
    )
    if missing := [name for name in provenance.code if module_digest(name) is None]:
        raise UsnError(f"this worker cannot find {first_few(missing)}. {cure}")
    other = [name for name, digest in provenance.code.items() if module_digest(name) != digest]
    for name, version in provenance.libraries.items():
        if (own := library_version(name)) != version:
            other.append(f"{name} {own or 'is missing'} (the sweep has {version})")
    if other:
        raise UsnError(f"this worker has other code than the sweep: {first_few(other)}. {cure}")
