from kedro.pipeline import Node

from usn.config.names import named
from usn.pipelines.label_audit.nodes import audit
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    nodes = []
    for task in parameters.study.all_tasks:
        inputs = [named(task, "demonstrations"), "params:audit"]
        if parameters.tasks[task].environment:
            inputs.append(f"params:tasks.{task}.environment")
        outputs = [named(task, kind) for kind in ("audit", "relabelled", "audit_report")]
        nodes.append(stage_node(audit, task, inputs, outputs, task=task))
    return nodes
