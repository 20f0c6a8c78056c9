"""Refuse a run that is bound to fail or to mislead, before anything is trained."""

from itertools import product
from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.framework.project import pipelines
from kedro.io import DataCatalog
from kedro.pipeline import Pipeline

from usn.config.registry import PluginSettings
from usn.datasets.atomic import AtomicDataset
from usn.datasets.sources import SourceDataset
from usn.errors import UsnError, describe_unknown
from usn.hooks.action_spaces import check_tasks
from usn.hooks.reuse import check_earlier_stages, check_kept_outputs, how_to_run
from usn.noise.registry import own_kinds
from usn.project.config_loader import active_loader
from usn.project.schema import Parameters
from usn.runtime.progress import console
from usn.sweep.provenance import NOTE, is_parameter


class PreflightHooks:
    @hook_impl
    def before_pipeline_run(
        self, run_params: dict[str, Any], pipeline: Pipeline, catalog: DataCatalog
    ) -> None:
        check_run(pipeline, catalog, run_params["load_versions"])
        if run_params["only_missing_outputs"]:
            check_kept_outputs(pipeline, catalog)


def check_run(pipeline: Pipeline, catalog: DataCatalog, pinned: dict[str, str] | None) -> None:
    check_tasks(active_loader().parameters, pipeline.all_outputs())
    _check_plugins_and_device(active_loader().parameters)
    for name in pipeline.all_outputs():
        if isinstance(output := catalog.get(name), AtomicDataset):
            output.check_writable()
    for name, version in (pinned or {}).items():
        if not catalog[name].exists():
            raise UsnError(
                f"{name} has no version {version}. Its versions are its folder's folders."
            )

    _check_inputs(pipeline, catalog, bool(pinned))


def _check_inputs(pipeline: Pipeline, catalog: DataCatalog, are_pinned: bool) -> None:
    by_name = {node.name: node for stage in pipelines.values() for node in stage.nodes}
    everything = Pipeline(list(by_name.values()))
    outputs = everything.all_outputs()
    for name in sorted(pipeline.inputs()):
        if name not in outputs:
            _check_given(name, catalog, outputs)
        elif name not in catalog:
            makers = everything.only_nodes_with_outputs(name).nodes
            raise UsnError(
                f"{name} is kept only in memory. Give it an entry in catalog.yml, "
                f"or run {makers[0].name} with the nodes that need it."
            )
    if made_earlier := sorted(pipeline.inputs() & outputs):
        upstream = everything.to_outputs(*made_earlier)
        if missing := [name for name in made_earlier if not catalog.exists(name)]:
            unmade = [n for n in upstream.nodes if not all(map(catalog.exists, n.outputs))]
            raise UsnError(f"{missing[0]} has not been made yet. {how_to_run(unmade)}")
        if not are_pinned:
            check_earlier_stages(upstream, catalog)


def _check_given(name: str, catalog: DataCatalog, outputs: set[str]) -> None:
    """An input that no node of this study makes."""
    dataset = catalog.get(name)
    if dataset is None and is_parameter(name):
        raise UsnError(
            f"a node reads {name}, which is not set. Add it to conf/base/parameters_PIPELINE.yml."
        )
    if isinstance(dataset, SourceDataset) and not dataset.exists():
        raise UsnError(f"{dataset.path} does not exist. Correct the path of {name}.")
    if dataset is None or (isinstance(dataset, AtomicDataset) and not dataset.exists()):
        unknown = describe_unknown("dataset", name, outputs)
        raise UsnError(f"a node reads what this study does not make: {unknown}")
    if isinstance(dataset, AtomicDataset) and dataset.read_note(NOTE):
        console.print(f"No node of this study makes {name}; an older one is read.", style="yellow")


def _check_plugins_and_device(parameters: Parameters) -> None:
    _check_plugins(parameters)
    if parameters.device.startswith("cuda"):
        from usn.runtime.devices import resolve_device

        resolve_device(parameters.device)


def _check_plugins(parameters: Parameters) -> None:
    """Each must import, and take its keywords. The stand-ins are what it will be made with."""
    for task in parameters.study.all_tasks:
        if isinstance(expert := parameters.tasks[task].expert, PluginSettings):
            from usn.experts.scripted import load_script

            load_script(expert)
    for grid in parameters.study.grids:
        for noise in grid.noise:
            for own in own_kinds(parameters.noise_kind(noise)):
                own.load()
        for task, name in product(grid.tasks, grid.methods):
            method = parameters.methods[name].with_changes(parameters.task_changes(task, name))
            for section, stand_ins in [
                (method.objective, ()),
                (method.training.encoder, ("space",)),
                (method.learner, ("method", "description", "seeds")),
            ]:
                if isinstance(section, PluginSettings):
                    section.load(*stand_ins)
