"""One node with everything it needs, ready to run in this process or on a worker."""

from dataclasses import dataclass
from typing import Any

from kedro.io import CatalogProtocol
from kedro.pipeline import Node
from kedro.pipeline.transcoding import TRANSCODING_SEPARATOR
from kedro.runner import Task

from usn.datasets.atomic import AtomicDataset
from usn.datasets.sources import SourceDataset
from usn.runtime.checkpoints import Checkpoint, lend_checkpoint
from usn.sweep.provenance import NOTE, Provenance, is_parameter
from usn.sweep.source_code import short_digest


def has_versions(name: str, catalog: CatalogProtocol) -> bool:
    """Only usn's datasets say which version they hold, and keep a note of what made it."""
    is_ours = isinstance(catalog.get(name), AtomicDataset | SourceDataset)
    return is_ours and TRANSCODING_SEPARATOR not in name


def reason_to_always_run(node: Node, catalog: CatalogProtocol) -> str | None:
    """Why there is no telling whether a node is up to date. Such a node never goes to a worker."""
    for name in node.outputs + node.inputs:
        if not is_parameter(name) and not has_versions(name, catalog):
            return f"always runs, since {name} is not a dataset of usn.datasets"
    return None if node.outputs else "always runs, since it has no outputs"


@dataclass(frozen=True)
class Job:
    """Every dataset is pinned to one version, so a job never meets another sweep's work."""

    node: Node
    provenance: Provenance
    parameters: dict[str, Any]
    inputs: dict[str, AtomicDataset | SourceDataset]
    outputs: dict[str, AtomicDataset]
    checkpoint_seconds: float

    @property
    def checkpoint(self) -> Checkpoint:
        """Named after the provenance, so that only the same work resumes from it."""
        if (first := next(iter(self.outputs.values()), None)) is None:
            return Checkpoint()
        work = short_digest(" ".join([self.provenance.digest, *self.outputs]).encode())
        path = f"{first.folder}/.checkpoint-{work}"
        return Checkpoint(path, first.filesystem, self.checkpoint_seconds)

    def run_with_hooks(self, catalog: Any, hook_manager: Any, run_id: str | None) -> None:
        """In the sweep's own process, as `kedro run` would. A hook writes the notes."""
        for name, dataset in self.outputs.items():
            catalog[name].pin(dataset.current_version())
        with lend_checkpoint(self.checkpoint):
            Task(self.node, catalog, False, hook_manager, run_id).execute()
        self.checkpoint.discard()

    def run(self) -> None:
        """On a worker. Safe to repeat: Dask runs finished tasks again when it loses a worker."""
        unsaved = {name: dataset for name, dataset in self.outputs.items() if not dataset.exists()}
        if unsaved:
            loaded = {name: dataset.load() for name, dataset in self.inputs.items()}
            with lend_checkpoint(self.checkpoint):
                made = self.node.run(self.parameters | loaded)
            for name, dataset in unsaved.items():
                # The note goes first, so that no finished version is ever without one.
                dataset.write_note(NOTE, vars(self.provenance), str(dataset.current_version()))
                dataset.save(made[name])
        self.checkpoint.discard()
