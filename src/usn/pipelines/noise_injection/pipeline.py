from kedro.pipeline import Node

from usn.config.names import named
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    return [
        stage_node(
            inject_noise,
            part.name,
            [named(part.source, "demonstrations"), "params:noise"],
            [named(part.name, "labels"), named(part.name, "confusion")],
            kind=part.noise,
            cells=part.cells,
            **parameters.own_noise([part.noise]),
        )
        for part in parameters.study.all_parts
    ]
