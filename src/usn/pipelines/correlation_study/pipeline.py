from itertools import product
from typing import Any

from kedro.pipeline import Node

from usn.config.names import named
from usn.noise.registry import breaks_transitions, leaves_blanks
from usn.pipelines.correlation_study.nodes import detect_wrong_labels, measure_clean_models
from usn.pipelines.correlation_study.report_nodes import collect_detection, correlate_measures
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters

SETTINGS = ["params:correlation", "params:noise", "params:device"]


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    settings = parameters.correlation
    tasks = [task for task in parameters.correlation_tasks if _kinds(parameters, task)]
    if not tasks:
        return []
    trends = [_trend_node(parameters, *pair) for pair in product(tasks, settings.methods)]
    reports = ["measurements", "correlations", "correlation_figure"]
    nodes = [*trends, stage_node(correlate_measures, None, _outputs(trends), reports)]
    if settings.detection_rates:
        detections = [_detection_node(parameters, task) for task in tasks]
        reports = ["detection", "selection", "detection_figure"]
        nodes += [*detections, stage_node(collect_detection, None, _outputs(detections), reports)]
    return nodes


def _trend_node(parameters: Parameters, task: str, method: str) -> Node:
    inputs, fixed = _model_inputs(parameters, task, method)
    if parameters.tasks[task].environment:
        inputs.append(f"params:tasks.{task}.environment")
    if parameters.correlation.optimality and parameters.tasks[task].can_ask_expert:
        inputs.append(parameters.expert_input(task))
    subject = named(task, method)
    output = named(subject, "measurements")
    return stage_node(measure_clean_models, subject, inputs, output, name=method, **fixed)


def _detection_node(parameters: Parameters, task: str) -> Node:
    inputs, fixed = _model_inputs(parameters, task, parameters.correlation.detection_method)
    outputs = [named(task, "detection"), named(task, "selection")]
    return stage_node(detect_wrong_labels, task, inputs, outputs, **fixed)


def _model_inputs(
    parameters: Parameters, task: str, method: str
) -> tuple[list[str], dict[str, Any]]:
    """The inputs and keywords with which both kinds of node begin."""
    kinds = _kinds(parameters, task)
    fixed = {"task": task, "kinds": kinds, "task_changes": parameters.task_changes(task, method)}
    fixed |= parameters.own_noise(kinds)
    return [named(task, "demonstrations"), *SETTINGS, f"params:methods.{method}"], fixed


def _kinds(parameters: Parameters, task: str) -> list[str]:
    """This study is of wrong labels, so it leaves out the kinds that drop rows or labels."""
    names = dict.fromkeys(part.noise for part in parameters.study.parts if part.task == task)
    kinds = {name: parameters.noise_kind(name) for name in names}
    return [
        name for name, own in kinds.items() if not (breaks_transitions(own) or leaves_blanks(own))
    ]


def _outputs(nodes: list[Node]) -> list[str]:
    return [name for node in nodes for name in node.outputs]
