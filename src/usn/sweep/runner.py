"""The Kedro runner behind `usn sweep`."""

import logging
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from functools import partial
from graphlib import TopologicalSorter
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from kedro.io import DataCatalog
from kedro.pipeline import Node, Pipeline
from kedro.runner import AbstractRunner

from usn.datasets.atomic import AtomicDataset
from usn.errors import UsnError, describe_failure, user_facing_cause
from usn.runtime.progress import console, progress_bar
from usn.sweep.job import Job, reason_to_always_run
from usn.sweep.ledger import Ledger
from usn.sweep.workers import DaskWorkers

POLL_SECONDS = 0.5


class SweepRunner(AbstractRunner):
    """Runs only out-of-date nodes, and lets the rest finish when one fails.

    Workers run no Kedro hooks; `on_saved` is called here with the name of each of their outputs.
    """

    def __init__(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        force: bool = False,
        on_saved: Callable[[str], None] = lambda name: None,
    ) -> None:
        super().__init__()
        self._workers = DaskWorkers(workers, scheduler) if workers or scheduler else None
        self._force = force
        self._on_saved = on_saved

    def _get_executor(self, max_workers: int) -> None:
        return None

    def _run(
        self, pipeline: Pipeline, catalog: Any, hook_manager: Any = None, run_id: str | None = None
    ) -> None:
        if self._workers and (unheard := _own_node_hooks(hook_manager)):
            console.print(
                f"Workers run no hooks, so their nodes will not call {', '.join(unheard)}.",
                style="yellow",
            )
        here = partial(
            Job.run_with_hooks, catalog=catalog, hook_manager=hook_manager, run_id=run_id
        )
        sweep = _Sweep(pipeline, catalog, here, self._workers, self._force, self._on_saved)
        total = len(pipeline.nodes)
        with closing(sweep), progress_bar("Nodes", total) as advance:
            sweep.run(advance)
        console.print(f"Ran {sweep.ran} of {total} nodes; {sweep.reused} were up to date.")
        if sweep.failures:
            blocked = total - sweep.ran - sweep.reused - len(sweep.failures)
            lines = [f"{name}: {describe_failure(e)}" for name, e in sweep.failures.items()]
            heading = f"{len(lines)} node(s) failed, and {blocked} that need them did not run:"
            raise UsnError("\n  ".join([heading, *lines]))


class _Sweep:
    """The state of one run."""

    def __init__(
        self,
        pipeline: Pipeline,
        catalog: DataCatalog,
        run_here: Callable[[Job], None],
        workers: DaskWorkers | None,
        force: bool,
        on_saved: Callable[[str], None],
    ) -> None:
        self.ran = self.reused = 0
        self.failures: dict[str, BaseException] = {}
        self._ledger = Ledger(pipeline, catalog, force)
        self._catalog, self._run_here = catalog, run_here
        self._workers, self._force, self._on_saved = workers, force, on_saved
        self._nodes = {node.name: node for node in pipeline.nodes}
        dependencies = pipeline.node_dependencies
        self._order = TopologicalSorter(
            {node.name: [parent.name for parent in dependencies[node]] for node in pipeline.nodes}
        )
        self._order.prepare()
        self._heights = dict.fromkeys(pipeline.nodes, 0)
        for node in reversed(pipeline.nodes):
            for parent in dependencies[node]:
                self._heights[parent] = max(self._heights[parent], self._heights[node] + 1)
        self._ready: list[Node] = []
        self._held_elsewhere: list[Node] = []
        self._announced: set[str] = set()
        self._running: dict[Future[None], tuple[Job, FileLock | None]] = {}
        self._unreported: list[str] = []

    def run(self, advance: Callable[[], None]) -> None:
        while True:
            self._ready += self._held_elsewhere
            self._held_elsewhere.clear()
            self._fill_slots(advance)
            # Reported only now, so that no worker sits idle while MLflow is written.
            while self._unreported:
                self._on_saved(self._unreported.pop(0))
            if self._running:
                for future in wait(self._running, POLL_SECONDS, FIRST_COMPLETED).done:
                    self._finish(future)
                    advance()
            elif self._held_elsewhere:
                time.sleep(POLL_SECONDS)
            else:
                return

    def close(self) -> None:
        if self._workers:
            self._workers.close()
        for _, lock in self._running.values():
            if lock:
                lock.release()

    def _fill_slots(self, advance: Callable[[], None]) -> None:
        while len(self._running) < (self._workers.slots() if self._workers else 1):
            self._ready += [self._nodes[name] for name in self._order.get_ready()]
            if not self._ready:
                return
            # The longest chain first, so that no worker is left with it alone at the end.
            node = max(self._ready, key=self._heights.__getitem__)
            self._ready.remove(node)
            try:
                if self._start(node):
                    self._order.done(node.name)
                    self.reused += 1
                    advance()
            except Timeout:
                self._held_elsewhere.append(node)
                if node.name not in self._announced:
                    self._announced.add(node.name)
                    console.print(f"Waiting for another sweep, which is running {node.name}.")
            except OSError as error:
                self.failures[node.name] = error

    def _start(self, node: Node) -> bool:
        """Submit the node, or return True if it is up to date."""
        if reason_to_always_run(node, self._catalog):
            job = self._ledger.job(node)
            self._running[self._run_at_once(job)] = job, None
            return False
        if self._ledger.reason_to_run(node) is None:
            return True
        lock = _lock(self._ledger.output(node.outputs[0]))
        lock.acquire(blocking=False)
        # Another sweep may have finished it between the first look and the lock.
        if self._ledger.reason_to_run(node) is None:
            lock.release()
            return True
        job = self._ledger.job(node)
        if self._force:
            job.checkpoint.discard()
        future = self._workers.submit(job) if self._workers else self._run_at_once(job)
        self._running[future] = job, lock
        return False

    def _run_at_once(self, job: Job) -> Future[None]:
        future: Future[None] = Future()
        try:
            self._run_here(job)
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)
        return future

    def _finish(self, future: Future[None]) -> None:
        job, lock = self._running.pop(future)
        if lock:
            lock.release()
        error = ConnectionError("lost the scheduler") if future.cancelled() else future.exception()
        if error is not None:
            self.failures[job.node.name] = error
            console.print(f"{job.node.name} failed; independent nodes go on.", style="red")
            if user_facing_cause(error) is None:
                logging.getLogger(__name__).error(
                    "This is not bad input, but a fault:", exc_info=error
                )
            return
        self._ledger.record(job)
        self._order.done(job.node.name)
        self.ran += 1
        if self._workers:
            self._unreported += job.outputs


def _own_node_hooks(hook_manager: Any) -> list[str]:
    """The project's hooks on single nodes and datasets."""
    callers = [c for name, c in vars(hook_manager.hook).items() if re.search("node|dataset", name)]
    functions = [hook.function for caller in callers for hook in caller.get_hookimpls()]
    return [f.__qualname__ for f in functions if not f.__module__.startswith("usn.")]


def _lock(dataset: AtomicDataset) -> FileLock:
    """The system frees a killed process's lock. An object store's locks are kept locally."""
    if dataset.protocol == "file":
        return FileLock(Path(dataset.folder, ".lock"))
    name = sha256(dataset.folder.encode()).hexdigest()[:16]
    return FileLock(Path(tempfile.gettempdir(), f"usn-{name}.lock"))
