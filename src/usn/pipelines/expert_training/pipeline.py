from kedro.pipeline import Node

from usn.config.names import named
from usn.config.study import Parameters
from usn.config.tasks import SuppliedExpertSettings
from usn.pipelines.expert_training.nodes import adopt_expert, train_expert
from usn.pipelines.wiring import stage_node


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    nodes = []
    for task in parameters.study.all_tasks:
        expert, environment = parameters.tasks[task].expert, f"params:tasks.{task}.environment"
        if isinstance(expert, SuppliedExpertSettings):
            inputs = [named(task, "supplied_expert"), environment]
            nodes.append(stage_node(adopt_expert, task, inputs, named(task, "expert")))
        elif expert is not None:
            inputs = [environment, f"params:tasks.{task}.expert", "params:device"]
            nodes.append(stage_node(train_expert, task, inputs, named(task, "expert")))
    return nodes
