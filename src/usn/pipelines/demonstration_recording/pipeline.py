from kedro.pipeline import Node

from usn.config.names import named
from usn.config.study import Parameters
from usn.pipelines.demonstration_recording.import_nodes import import_recordings
from usn.pipelines.demonstration_recording.nodes import record_expert
from usn.pipelines.wiring import stage_node


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    nodes = []
    for task in parameters.study.all_tasks:
        output = named(task, "demonstrations")
        if parameters.tasks[task].recordings_file:
            nodes.append(
                stage_node(import_recordings, task, [named(task, "recordings_file")], output)
            )
        else:
            settings = [f"params:tasks.{task}.{key}" for key in ("environment", "recording")]
            nodes.append(
                stage_node(record_expert, task, [named(task, "expert"), *settings], output)
            )
    return nodes
