"""The nodes that score policies, which both the evaluation and the tuning need."""

from collections.abc import Callable
from typing import Any

from kedro.pipeline import Node

from usn.config.grids import Part
from usn.config.names import named, of_expert
from usn.pipelines.evaluation.nodes import evaluate, measure_references
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters


def reference_nodes(parameters: Parameters) -> list[Node]:
    seeds: dict[tuple[str, int], set[int]] = {}
    for part in parameters.study.parts:
        seeds.setdefault((part.task, part.expert), set()).update(seed for _, seed in part.cells)
    return [
        stage_node(
            measure_references,
            of_expert(task, expert),
            _task_inputs(parameters, task, expert),
            named(of_expert(task, expert), "references"),
            task=task,
            seeds=sorted(own),
            number=expert,
        )
        for (task, expert), own in seeds.items()
    ]


def scoring_node(
    parameters: Parameters, part: Part, method: str, function: Callable[..., Any] = evaluate
) -> Node:
    stack, settings = named(part.name, method), parameters.methods[method]
    inputs = {"policies": named(stack, "policies")}
    inputs |= _task_inputs(parameters, part.task, part.expert)
    if function is not evaluate or not parameters.tasks[part.task].can_ask_expert:
        inputs.pop("expert", None)
    if settings.has_clones:
        inputs["clones"] = named(stack, "clones")
    outputs = ["scores", "drift"] if "expert" in inputs else ["scores"]
    own = parameters.tasks[part.task].training.get("encoder") or settings.training.encoder
    fixed: dict[str, Any] = {"encoder": dict(own)} if own else {}
    return stage_node(function, stack, inputs, [named(stack, name) for name in outputs], **fixed)


def _task_inputs(parameters: Parameters, task: str, expert: int) -> dict[str, str]:
    inputs = {
        "demonstrations": named(of_expert(task, expert), "demonstrations"),
        "settings": "params:evaluation",
    }
    if parameters.tasks[task].environment:
        inputs["environment"] = f"params:tasks.{task}.environment"
    if parameters.tasks[task].expert:
        inputs["expert"] = parameters.expert_input(task, expert)
    return inputs
