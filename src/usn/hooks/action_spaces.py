"""Refuse the nodes of a run that cannot work with their task's actions."""

from collections.abc import Set

from usn.config.names import named
from usn.errors import UsnError
from usn.noise.registry import check_kind_takes
from usn.project.schema import Parameters


def check_tasks(parameters: Parameters, outputs: Set[str]) -> None:
    """Each task's environment must open, and suit the nodes that make these `outputs`."""
    for task in parameters.study.all_tasks:
        try:
            _check_task(parameters, task, outputs)
        except UsnError as error:
            raise UsnError(f"tasks.{task}: {error}") from error


def _check_task(parameters: Parameters, task: str, outputs: Set[str]) -> None:
    from usn.environments.factory import Task
    from usn.experts.suitability import check_expert_takes

    settings = parameters.tasks[task]
    if settings.environment:
        space = Task.of(settings.environment).action_space
        if settings.expert and parameters.expert_dataset(task) in outputs:
            check_expert_takes(settings.expert, space)
        _check_study(parameters, task, outputs, space.is_continuous)
    # Otherwise only the file can say, and the nodes refuse once it has been read.
    elif settings.recordings_file and (stated := settings.recordings_file.actions):
        _check_study(parameters, task, outputs, stated == "continuous")


def _check_study(parameters: Parameters, task: str, outputs: Set[str], continuous: bool) -> None:
    parts, correlation = (
        [p for p in parameters.study.all_parts if p.task == task],
        parameters.correlation,
    )
    for part in parts:
        if named(part.name, "labels") in outputs:
            check_kind_takes(parameters.noise_kind(part.noise), continuous)
    methods = [m for p in parts for m in p.methods if named(p.name, m, "policies") in outputs]
    methods += [m for m in correlation.methods if named(task, m, "measurements") in outputs]
    for method in dict.fromkeys(methods):
        parameters.methods[method].for_actions(continuous, method)
    if continuous and named(task, "detection") in outputs:
        raise UsnError(
            "correlation.detection_rates needs discrete actions, and these are continuous."
        )
