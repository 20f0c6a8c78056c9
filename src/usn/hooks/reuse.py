"""Checks on the stored outputs that a run takes as they are, without making them again."""

from collections.abc import Iterator

from kedro.framework.project import pipelines
from kedro.io import DataCatalog
from kedro.pipeline import Node, Pipeline

from usn.datasets.atomic import AtomicDataset
from usn.errors import UsnError
from usn.runtime.progress import console
from usn.sweep.job import reason_to_always_run
from usn.sweep.provenance import NOTE, Provenance, current_versions, first_few


def check_earlier_stages(upstream: Pipeline, catalog: DataCatalog) -> None:
    """Inputs that do not belong together are refused. Those made otherwise are named."""
    mismatched, settings, code = [], [], []
    for node, now, then in _now_and_then(upstream.nodes, catalog):
        changed = now.changed_parameters(then)
        if "cells" in changed or now.changed_inputs(then, catalog):
            mismatched.append(node)
        settings += changed
        code += now.changed_code(then)
    if mismatched:
        cure = how_to_run(upstream.from_nodes(*(node.name for node in mismatched)).nodes)
        raise UsnError(
            f"{mismatched[0].outputs[0]} was made for other rates, seeds or inputs. {cure}"
        )
    _warn("This run's inputs were made with other values of: {}.", settings)
    _warn("This run's inputs were made with other code: {}.", code)


def check_kept_outputs(pipeline: Pipeline, catalog: DataCatalog) -> None:
    """`--only-missing-outputs` keeps whatever exists, however it was made."""
    stored = {
        node: [name for name in node.outputs if _is_stored(name, catalog)]
        for node in pipeline.nodes
    }
    kept = [node for node, names in stored.items() if names and all(map(catalog.exists, names))]
    for name in (name for node in kept for name in stored[node]):
        if isinstance(dataset := catalog[name], AtomicDataset):
            dataset.verify()
    remade = {name for node in stored.keys() - set(kept) for name in stored[node]}
    checked, code = set(), []
    for node, now, then in _now_and_then(kept, catalog):
        inputs = now.changed_inputs(then, catalog) or sorted(remade.intersection(node.inputs))
        if changed := now.changed_parameters(then) or inputs:
            raise UsnError(
                f"--only-missing-outputs would keep {node.outputs[0]}, which does not reflect "
                f"this run's {first_few(changed)}. Use `usn sweep` with the other flags: "
                "it makes what is missing or out of date."
            )
        code += now.changed_code(then) or now.changed_definitions(then)
        if not reason_to_always_run(node, catalog):
            checked.add(node)
    cure = "`usn sweep` would make them again."
    _warn(f"The outputs that this run keeps were made with other code: {{}}. {cure}", code)
    unchecked = [name for node in kept if node not in checked for name in stored[node]]
    _warn(f"These outputs are kept, and may be out of date: {{}}. {cure}", unchecked)


def how_to_run(nodes: list[Node]) -> str:
    stages = {name: set(stage.nodes) for name, stage in pipelines.items() if name != "__default__"}
    homes = (next((name for name in stages if node in stages[name]), None) for node in nodes)
    names = ",".join(dict.fromkeys(home or "__default__" for home in homes))
    everything = set(nodes) <= set(pipelines["__default__"].nodes)
    return f"First run this study with `--pipelines {names}`" + (
        ", or with no --pipelines at all." if everything else "."
    )


def _is_stored(name: str, catalog: DataCatalog) -> bool:
    return (dataset := catalog.get(name)) is not None and not dataset._EPHEMERAL


def _now_and_then(
    nodes: list[Node], catalog: DataCatalog
) -> Iterator[tuple[Node, Provenance, Provenance]]:
    """What would make each node's outputs, and what did, where that is on record."""
    for node in nodes:
        outputs = (catalog.get(name) for name in node.outputs)
        output = next((dataset for dataset in outputs if isinstance(dataset, AtomicDataset)), None)
        if output is not None and (note := output.read_note(NOTE)) is not None:
            now = Provenance.of(node, catalog, current_versions(node, catalog))
            yield node, now, Provenance(**note)


def _warn(message: str, names: list[str]) -> None:
    if names:
        console.print(message.format(first_few(list(dict.fromkeys(names)))), style="yellow")
