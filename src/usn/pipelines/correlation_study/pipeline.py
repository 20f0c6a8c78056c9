from kedro.pipeline import Node

from usn.config.study import Parameters
from usn.pipelines.correlation_study.nodes import measure_clean_clones
from usn.pipelines.correlation_study.report_nodes import correlate_measures
from usn.pipelines.wiring import named, stage_node


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    settings = ["params:correlation", "params:noise", "params:training", "params:device"]
    nodes = [
        stage_node(
            measure_clean_clones,
            task,
            [named(task, "demonstrations"), *settings],
            named(task, "measurements"),
            task=task,
            kinds=list(dict.fromkeys(p.noise for p in parameters.study.parts if p.task == task)),
        )
        for task in parameters.study.all_tasks
    ]
    measurements = [node.outputs[0] for node in nodes]
    outputs = ["correlations", "correlation_figure"]
    return [*nodes, stage_node(correlate_measures, None, measurements, outputs)]
