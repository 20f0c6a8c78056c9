"""One node with everything it needs, ready to run in this process or on a worker."""

from dataclasses import dataclass
from typing import Any

from kedro.pipeline import Node

from usn.datasets.atomic import AtomicDataset
from usn.datasets.sources import SourceDataset
from usn.errors import UsnError
from usn.runtime.checkpoints import Checkpoint, lend_checkpoint
from usn.sweep.provenance import NOTE, Provenance, node_code_version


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
        first = next(iter(self.outputs.values()))
        path = f"{first.folder}/.checkpoint-{self.provenance.digest}"
        return Checkpoint(path, first.filesystem, self.checkpoint_seconds)

    def run(self) -> None:
        """Safe to repeat: Dask runs finished tasks again when it loses a worker."""
        if node_code_version(self.node) != self.provenance.code:
            raise UsnError(
                "this worker has other usn code than the sweep. Install the same on both."
            )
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
