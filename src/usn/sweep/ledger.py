"""Which version of each dataset a sweep uses, and so which nodes are out of date."""

from typing import Any

from kedro.io import DataCatalog
from kedro.io.core import generate_timestamp
from kedro.pipeline import Node, Pipeline

from usn.datasets.atomic import AtomicDataset, DamagedFileError
from usn.sweep.job import Job, has_versions, reason_to_always_run
from usn.sweep.provenance import NOTE, Provenance, is_parameter


class Ledger:
    """A dataset's version is settled once, by reusing or making it, and never looked up again."""

    def __init__(self, pipeline: Pipeline, catalog: DataCatalog, force: bool = False) -> None:
        self._catalog = catalog
        self._force = force
        self._datasets: dict[str, Any] = {
            name: catalog[name] for name in pipeline.datasets() if has_versions(name, catalog)
        }
        self._versions: dict[str, str | None] = dict.fromkeys(self._datasets)
        for name in pipeline.inputs() & self._datasets.keys():
            self._settle(name, self._datasets[name].current_version())

    def output(self, name: str) -> AtomicDataset:
        dataset = self._datasets[name]
        assert isinstance(dataset, AtomicDataset)
        return dataset

    def reason_to_run(self, node: Node) -> str | None:
        """Why the node must run. With no reason, its latest outputs become this sweep's."""
        if self._force:
            return "forced"
        if reason := reason_to_always_run(node, self._catalog):
            return reason
        wanted = Provenance.of(node, self._catalog, self._versions)
        latest = {name: self.output(name).at(None) for name in node.outputs}
        for dataset in latest.values():
            if dataset.current_version() is None:
                return "not made yet"
            if (note := dataset.read_note(NOTE)) is None:
                return "no record of what made its outputs"
            if reason := wanted.changes_since(Provenance(**note), self._catalog):
                return reason
        versions = {dataset.current_version() for dataset in latest.values()}
        if len(versions) > 1:
            return "stopped between saving its outputs"
        # Last, since this reads every byte.
        for dataset in latest.values():
            try:
                dataset.verify()
            except DamagedFileError:
                return f"damaged {dataset.file_name}"
        self._settle_outputs(node, versions.pop())
        return None

    def job(self, node: Node) -> Job:
        version = generate_timestamp()
        return Job(
            node=node,
            provenance=Provenance.of(node, self._catalog, self._versions),
            parameters={n: self._catalog[n].load() for n in node.inputs if is_parameter(n)},
            inputs={name: self._datasets[name] for name in node.inputs if name in self._datasets},
            outputs={n: self.output(n).at(version) for n in node.outputs if n in self._datasets},
            checkpoint_seconds=self._catalog["params:storage"].load().checkpoint_seconds,
        )

    def record(self, job: Job) -> None:
        for name, dataset in job.outputs.items():
            self._settle(name, dataset.current_version())

    def _settle_outputs(self, node: Node, version: str | None) -> None:
        for name in node.outputs:
            self._settle(name, version)

    def _settle(self, name: str, version: str | None) -> None:
        self._versions[name] = version
        if isinstance(dataset := self._datasets[name], AtomicDataset):
            # Hooks read through the catalog, and must see the same version.
            dataset.pin(version)


def plan(pipeline: Pipeline, catalog: DataCatalog, force: bool = False) -> dict[str, str]:
    """The nodes that a sweep would run, in order, each with its reason."""
    ledger = Ledger(pipeline, catalog, force)
    reasons = {node.name: ledger.reason_to_run(node) for node in pipeline.nodes}
    return {name: reason for name, reason in reasons.items() if reason}
