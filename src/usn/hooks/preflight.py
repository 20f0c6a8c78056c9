"""Refuse a run that is bound to fail, before anything is trained."""

from kedro.framework.hooks import hook_impl
from kedro.framework.project import pipelines
from kedro.io import DataCatalog
from kedro.pipeline import Pipeline

from usn.config_loader import active_loader
from usn.datasets.sources import SourceDataset
from usn.errors import UsnError


class PreflightHooks:
    @hook_impl
    def before_pipeline_run(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        check_run(pipeline, catalog)


def check_run(pipeline: Pipeline, catalog: DataCatalog) -> None:
    from usn.environments.factory import describe_task

    parameters = active_loader().parameters
    for task in parameters.study.all_tasks:
        if environment := parameters.tasks[task].environment:
            try:
                describe_task(environment.id, environment.kwargs)
            except UsnError as error:
                raise UsnError(f"tasks.{task}: {error}") from error
    if parameters.device.startswith("cuda"):
        from usn.devices import resolve_device

        resolve_device(parameters.device)

    inputs = sorted(name for name in pipeline.inputs() if not name.startswith("params:"))
    missing = [name for name in inputs if not catalog[name].exists()]
    for name in missing:
        if isinstance(dataset := catalog[name], SourceDataset):
            raise UsnError(f"{dataset.path} does not exist. Correct the path of {name}.")
    if missing:
        stages = _stages_to_make(missing, catalog)
        others = f" and {len(missing) - 1} more datasets have" if len(missing) > 1 else " has"
        raise UsnError(
            f"{missing[0]}{others} not been made yet. First run this study with "
            f"`--pipelines {','.join(stages)}`, or with no --pipelines to run every stage."
        )


def _stages_to_make(missing: list[str], catalog: DataCatalog) -> list[str]:
    upstream = pipelines["__default__"].to_outputs(*missing)
    unmade = [node for node in upstream.nodes if not all(catalog[o].exists() for o in node.outputs)]
    return list(dict.fromkeys(str(node.namespace) for node in unmade))
