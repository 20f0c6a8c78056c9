from itertools import groupby

from kedro.pipeline import Node

from usn.config.names import ExpertNumbers, named, of_expert
from usn.config.registry import PluginSettings
from usn.config.tasks import PPOSettings, SuppliedExpertSettings
from usn.pipelines.expert_training.nodes import (
    adopt_expert,
    load_pretrained,
    train_expert,
    train_more_experts,
)
from usn.pipelines.expert_training.script_nodes import try_expert
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters

# The first expert trains alone, so that studies with any number of experts can share it.
MOST_TOGETHER = 4


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    numbers: dict[str, set[int]] = {}
    for task in parameters.study.all_tasks:
        owner = parameters.expert_owner(task)
        numbers.setdefault(owner, set()).update(parameters.study.experts_of(task))
    return [node for task, own in numbers.items() for node in _nodes(parameters, task, sorted(own))]


def _nodes(parameters: Parameters, task: str, numbers: list[int]) -> list[Node]:
    expert, environment = parameters.tasks[task].expert, f"params:tasks.{task}.environment"
    if expert is None:
        return []
    if isinstance(expert, SuppliedExpertSettings):
        inputs = [named(task, "supplied_expert"), environment]
        return [stage_node(adopt_expert, task, inputs, named(task, "expert"))]
    if isinstance(expert, PluginSettings):
        inputs = [parameters.expert_input(task), environment]
        return [stage_node(try_expert, task, inputs, named(task, "trial"))]
    inputs = [environment, f"params:tasks.{task}.expert", "params:device"]
    if isinstance(expert, PPOSettings) and expert.pretrained:
        return [stage_node(load_pretrained, task, inputs[:2], named(task, "expert"))]
    nodes = [stage_node(train_expert, task, inputs, named(task, "expert"))]
    size = MOST_TOGETHER if isinstance(expert, PPOSettings) else 1
    for _, group in groupby(numbers[1:], lambda number: (number - 1) // size):
        together = ExpertNumbers(group)
        outputs = [named(of_expert(task, number), "expert") for number in together]
        subject = of_expert(task, together[0])
        nodes.append(stage_node(train_more_experts, subject, inputs, outputs, numbers=together))
    return nodes
