from kedro.pipeline import Node

from usn.config.study import Parameters, Part
from usn.pipelines.evaluation.nodes import evaluate, measure_references
from usn.pipelines.evaluation.report_nodes import plot_returns, write_report
from usn.pipelines.evaluation.table_nodes import collect_results, summarise_results
from usn.pipelines.wiring import named, stage_node


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    def task_inputs(task: str) -> list[str]:
        simulator = (
            [f"params:tasks.{task}.environment"] if parameters.tasks[task].environment else []
        )
        return [named(task, "demonstrations"), "params:evaluation", *simulator]

    def starts(part: Part, method: str) -> list[str]:
        settings = parameters.methods[method]
        return (
            [named(part.name, method, "clones")] if settings.is_online and settings.clones else []
        )

    grids = parameters.study.grids
    references = [
        stage_node(
            measure_references,
            task,
            task_inputs(task) + ([named(task, "expert")] if parameters.tasks[task].expert else []),
            named(task, "references"),
            task=task,
            seeds=sorted({seed for grid in grids if task in grid.tasks for seed in grid.seeds}),
        )
        for task in parameters.study.all_tasks
    ]
    scores = [
        stage_node(
            evaluate,
            named(part.name, method),
            [named(part.name, method, "policies"), *task_inputs(part.task), *starts(part, method)],
            named(part.name, method, "scores"),
        )
        for part in parameters.study.parts
        for method in part.methods
    ]
    tables = [node.outputs[0] for node in references + scores]
    summaries = ["summary", "comparisons"]
    return [
        *references,
        *scores,
        stage_node(collect_results, None, tables, "results", n_references=len(references)),
        stage_node(summarise_results, None, ["results", "params:study.baselines"], summaries),
        stage_node(plot_returns, None, ["summary"], "returns_figure"),
        stage_node(
            write_report, None, ["results", *summaries, "returns_figure"], "report", study=study
        ),
    ]
