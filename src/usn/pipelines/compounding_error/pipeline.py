from kedro.pipeline import Node

from usn.pipelines.compounding_error.nodes import solve_examples
from usn.pipelines.compounding_error.report_nodes import plot_examples
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    return [
        stage_node(solve_examples, None, ["params:compounding"], "compounding"),
        stage_node(plot_examples, None, ["compounding"], "compounding_figure"),
    ]
