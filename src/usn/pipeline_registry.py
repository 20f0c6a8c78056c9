"""Expands the study of the current Kedro environment into pipelines."""

from importlib import import_module

from kedro.pipeline import Pipeline

from usn.config.names import SEPARATOR
from usn.errors import UsnError, describe_unknown
from usn.pipelines.evaluation.pipeline import report_node
from usn.project.config_loader import active_loader

MAIN_STAGES = (
    "expert_training",
    "demonstration_recording",
    "noise_injection",
    "correlation_study",
    "usn_training",
    "evaluation",
)
SIDE_STAGES = ("label_audit", "compounding_error")


def register_pipelines() -> dict[str, Pipeline]:
    loader = active_loader()
    nodes = {
        stage: import_module(f"usn.pipelines.{stage}.pipeline").create_nodes(
            loader.parameters, loader.study_name
        )
        for stage in MAIN_STAGES + SIDE_STAGES
    }
    # Importing a user's file is quick and needs no expert, so the audit does it by itself.
    nodes["label_audit"] += [
        node for node in nodes["demonstration_recording"] if "import_recordings" in node.name
    ]
    # The evaluation runs without the correlation study, so only a whole run's report shows that.
    whole = [node for stage in MAIN_STAGES for node in nodes[stage] if node.outputs != ["report"]]
    nodes["__default__"] = [*whole, report_node(loader.parameters, loader.study_name, whole)]
    return {name: Pipeline(stage_nodes) for name, stage_nodes in nodes.items()}


def with_study_pipelines(own: dict[str, Pipeline]) -> dict[str, Pipeline]:
    """usn's pipelines and a project's own, which a plain `kedro run` runs too."""
    study = register_pipelines()
    for name in own.keys() & {*MAIN_STAGES, *SIDE_STAGES}:
        raise UsnError(f"usn has a pipeline called {name}. Give yours another name.")
    return study | own | {"__default__": Pipeline([study["__default__"], *own.values()])}


def study_datasets(kind: str) -> list[str]:
    """The names of the current study's datasets of one kind, such as `policies` or `curves`."""
    stages = register_pipelines().values()
    outputs = sorted({name for stage in stages for name in stage.all_outputs()})
    kinds = {name: name.rpartition(SEPARATOR)[2] for name in outputs}
    if kind not in kinds.values():
        raise UsnError(describe_unknown("kind of dataset", kind, set(kinds.values())))
    return [name for name in outputs if kinds[name] == kind]
