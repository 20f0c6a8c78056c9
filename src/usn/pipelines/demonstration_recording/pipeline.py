from typing import Any

from kedro.pipeline import Node

from usn.config.names import named, of_expert
from usn.pipelines.demonstration_recording.import_nodes import import_recordings
from usn.pipelines.demonstration_recording.nodes import record_expert
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    nodes = []
    for task in parameters.study.all_tasks:
        if parameters.tasks[task].recordings_file:
            file, output = named(task, "recordings_file"), named(task, "demonstrations")
            nodes.append(stage_node(import_recordings, task, [file], output))
        else:
            nodes += [
                _recording_node(parameters, task, n) for n in parameters.study.experts_of(task)
            ]
    return nodes


def _recording_node(parameters: Parameters, task: str, expert: int) -> Node:
    settings = [f"params:tasks.{task}.{key}" for key in ("environment", "recording")]
    inputs, source = [parameters.expert_input(task, expert), *settings], of_expert(task, expert)
    fixed: dict[str, Any] = {"number": expert} if expert else {}
    return stage_node(record_expert, source, inputs, named(source, "demonstrations"), **fixed)
