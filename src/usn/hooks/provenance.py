"""Note what made each output that this process saves, so that `usn sweep` can reuse it."""

from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog
from kedro.pipeline import Node, Pipeline

from usn.datasets.atomic import AtomicDataset
from usn.sweep.provenance import NOTE, Provenance, current_versions


class ProvenanceHooks:
    def __init__(self) -> None:
        self._running: dict[str, tuple[Provenance, DataCatalog]] = {}

    @hook_impl
    def before_pipeline_run(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        """Read all the code now: a file edited during the run must not pass for what has run."""
        for node in pipeline.nodes:
            Provenance.of(node, catalog, {})

    @hook_impl
    def before_node_run(self, node: Node, catalog: DataCatalog) -> None:
        # The inputs have just been loaded, and each dataset still remembers from which version.
        versions = current_versions(node, catalog)
        self._running[node.name] = Provenance.of(node, catalog, versions), catalog

    @hook_impl
    def before_dataset_saved(self, dataset_name: str, node: Node) -> None:
        provenance, catalog = self._running[node.name]
        if isinstance(dataset := catalog.get(dataset_name), AtomicDataset):
            dataset.write_note(NOTE, vars(provenance), str(dataset.resolve_save_version()))
