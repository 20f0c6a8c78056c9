"""Expands the study of the current Kedro environment into pipelines."""

from importlib import import_module

from kedro.pipeline import Pipeline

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
    nodes["__default__"] = [node for stage in MAIN_STAGES for node in nodes[stage]]
    return {name: Pipeline(stage_nodes) for name, stage_nodes in nodes.items()}
