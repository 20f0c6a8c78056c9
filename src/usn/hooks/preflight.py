"""Refuse a run that is bound to fail or to mislead, before anything is trained."""

from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.framework.project import pipelines
from kedro.io import DataCatalog
from kedro.pipeline import Node, Pipeline

from usn.config.study import Parameters
from usn.datasets.atomic import AtomicDataset
from usn.datasets.sources import SourceDataset
from usn.errors import UsnError
from usn.project.config_loader import active_loader
from usn.runtime.progress import console
from usn.sweep.provenance import NOTE, Provenance, current_versions, is_parameter


class PreflightHooks:
    @hook_impl
    def before_pipeline_run(
        self, run_params: dict[str, Any], pipeline: Pipeline, catalog: DataCatalog
    ) -> None:
        check_run(pipeline, catalog, run_params["load_versions"])


def check_run(pipeline: Pipeline, catalog: DataCatalog, pinned: dict[str, str] | None) -> None:
    _check_tasks_and_device(active_loader().parameters)
    for name in pipeline.all_outputs():
        if isinstance(output := catalog.get(name), AtomicDataset):
            output.check_writable()
    for name, version in (pinned or {}).items():
        if not catalog[name].exists():
            raise UsnError(
                f"{name} has no version {version}. Its versions are its folder's folders."
            )

    inputs = sorted(name for name in pipeline.inputs() if not is_parameter(name))
    sources = {name: d for name in inputs if isinstance(d := catalog[name], SourceDataset)}
    for name, source in sources.items():
        if not source.exists():
            raise UsnError(f"{source.path} does not exist. Correct the path of {name}.")
    if made_earlier := [name for name in inputs if name not in sources]:
        upstream = pipelines["__default__"].to_outputs(*made_earlier)
        if missing := [name for name in made_earlier if not catalog[name].exists()]:
            unmade = [n for n in upstream.nodes if not all(catalog[o].exists() for o in n.outputs)]
            raise UsnError(f"{missing[0]} has not been made yet. {_cure(unmade)}")
        if not pinned:
            _check_up_to_date(upstream, catalog)


def _check_tasks_and_device(parameters: Parameters) -> None:
    from usn.environments.factory import describe_task

    for task in parameters.study.all_tasks:
        if environment := parameters.tasks[task].environment:
            try:
                describe_task(environment.id, environment.kwargs)
            except UsnError as error:
                raise UsnError(f"tasks.{task}: {error}") from error
    if parameters.device.startswith("cuda"):
        from usn.runtime.devices import resolve_device

        resolve_device(parameters.device)


def _check_up_to_date(upstream: Pipeline, catalog: DataCatalog) -> None:
    """Inputs that do not belong together are refused. Those made with other settings are named."""
    mismatched, other_settings = [], []
    for node in upstream.nodes:
        output = catalog[node.outputs[0]]
        if not isinstance(output, AtomicDataset) or (note := output.read_note(NOTE)) is None:
            continue
        now, then = (
            Provenance.of(node, catalog, current_versions(node, catalog)),
            Provenance(**note),
        )
        changed = now.changed_parameters(then)
        if "cells" in changed or now.changed_inputs(then, catalog):
            mismatched.append(node)
        else:
            other_settings += changed
    if mismatched:
        cure = _cure(upstream.from_nodes(*(node.name for node in mismatched)).nodes)
        raise UsnError(
            f"{mismatched[0].outputs[0]} was made for other rates, seeds or inputs. {cure}"
        )
    if other_settings:
        listed = ", ".join(dict.fromkeys(other_settings))
        console.print(
            f"This run's inputs were made with other values of: {listed}.", style="yellow"
        )


def _cure(nodes: list[Node]) -> str:
    stages = ",".join(dict.fromkeys(str(node.namespace) for node in nodes))
    return f"First run this study with `--pipelines {stages}`, or with no --pipelines at all."
