"""A sweep's jobs on Dask workers."""

import pickle
from concurrent.futures import Future
from functools import partial
from importlib import import_module

from usn.errors import UsnError
from usn.project.folder import use_project_code
from usn.runtime.cluster import Cluster
from usn.runtime.progress import hide_progress
from usn.sweep.code_version import library_version, module_digest
from usn.sweep.job import Job
from usn.sweep.provenance import Provenance, first_few


class DaskWorkers(Cluster):
    def submit(self, job: Job) -> Future[None]:
        import cloudpickle
        from kedro.framework.project import PACKAGE_NAME

        # As bytes, which the scheduler passes on unopened, and a worker opens after its checks.
        arguments = cloudpickle.dumps(job), job.provenance, PACKAGE_NAME or "usn"
        return self.call(partial(_run_on_worker, *arguments))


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
