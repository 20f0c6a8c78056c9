from kedro.pipeline import Node

from usn.config.study import Parameters
from usn.pipelines.correlation_study.nodes import detect_wrong_labels, measure_clean_models
from usn.pipelines.correlation_study.report_nodes import collect_detection, correlate_measures
from usn.pipelines.wiring import named, stage_node

SETTINGS = ["params:correlation", "params:noise", "params:device"]


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    settings, trends, detections = parameters.correlation, [], []
    for task in parameters.study.all_tasks:
        kinds = list(dict.fromkeys(p.noise for p in parameters.study.parts if p.task == task))
        fixed = {"task": task, "kinds": kinds, "training": parameters.tasks[task].training}
        inputs = [named(task, "demonstrations"), *SETTINGS]
        world = [f"params:tasks.{task}.environment"] if parameters.tasks[task].environment else []
        if settings.optimality and parameters.tasks[task].expert:
            world.append(named(task, "expert"))
        trends += [
            stage_node(
                measure_clean_models,
                named(task, method),
                [*inputs, f"params:methods.{method}", *world],
                named(task, method, "measurements"),
                name=method,
                **fixed,
            )
            for method in settings.methods
        ]
        if settings.detection_rates:
            inputs.append(f"params:methods.{settings.detection_method}")
            outputs = [named(task, "detection"), named(task, "selection")]
            detections.append(stage_node(detect_wrong_labels, task, inputs, outputs, **fixed))

    reports = ["measurements", "correlations", "correlation_figure"]
    nodes = [*trends, stage_node(correlate_measures, None, _outputs(trends), reports)]
    if detections:
        reports = ["detection", "selection", "detection_figure"]
        nodes += [*detections, stage_node(collect_detection, None, _outputs(detections), reports)]
    return nodes


def _outputs(nodes: list[Node]) -> list[str]:
    return [name for node in nodes for name in node.outputs]
