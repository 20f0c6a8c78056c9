from typing import Any

from kedro.pipeline import Node

from usn.config.names import named
from usn.config.study import Parameters, Part
from usn.pipelines.evaluation.nodes import evaluate, measure_references
from usn.pipelines.evaluation.report_nodes import plot_drift, plot_returns, write_report
from usn.pipelines.evaluation.table_nodes import collect_drift, collect_results, summarise_results
from usn.pipelines.wiring import stage_node


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    grids = parameters.study.grids
    references = [
        stage_node(
            measure_references,
            task,
            _task_inputs(parameters, task),
            named(task, "references"),
            task=task,
            seeds=sorted({seed for grid in grids if task in grid.tasks for seed in grid.seeds}),
        )
        for task in parameters.study.all_tasks
    ]
    scores = [
        _scoring_node(parameters, part, method)
        for part in parameters.study.parts
        for method in part.methods
    ]
    tables = [node.outputs[0] for node in references + scores]
    summaries = ["summary", "comparisons"]
    reported = ["results", *summaries, "returns_figure"]
    nodes = [
        *references,
        *scores,
        stage_node(collect_results, None, tables, "results", n_references=len(references)),
        stage_node(summarise_results, None, ["results", "params:study.baselines"], summaries),
        stage_node(plot_returns, None, ["summary"], "returns_figure"),
    ]
    if drifts := [name for node in scores for name in node.outputs[1:]]:
        nodes.append(stage_node(collect_drift, None, drifts, "drift"))
        nodes.append(stage_node(plot_drift, None, ["drift"], "drift_figure"))
        reported += ["drift", "drift_figure"]
    return [*nodes, stage_node(write_report, None, reported, "report", study=study)]


def _task_inputs(parameters: Parameters, task: str) -> dict[str, str]:
    inputs = {"demonstrations": named(task, "demonstrations"), "settings": "params:evaluation"}
    if parameters.tasks[task].environment:
        inputs["environment"] = f"params:tasks.{task}.environment"
    if parameters.tasks[task].expert:
        inputs["expert"] = named(task, "expert")
    return inputs


def _scoring_node(parameters: Parameters, part: Part, method: str) -> Node:
    stack, settings = named(part.name, method), parameters.methods[method]
    inputs = {"policies": named(stack, "policies")} | _task_inputs(parameters, part.task)
    if settings.has_clones:
        inputs["clones"] = named(stack, "clones")
    outputs = ["scores", "drift"] if "expert" in inputs else ["scores"]
    own = parameters.tasks[part.task].training.get("encoder") or settings.training.encoder
    fixed: dict[str, Any] = {"encoder": dict(own)} if own else {}
    return stage_node(evaluate, stack, inputs, [named(stack, name) for name in outputs], **fixed)
