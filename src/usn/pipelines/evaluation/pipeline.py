from typing import Any

import yaml
from kedro.pipeline import Node
from pydantic_core import to_jsonable_python

from usn.pipelines.evaluation.report_nodes import (
    export_for_paper,
    plot_drift,
    plot_returns,
    write_report,
)
from usn.pipelines.evaluation.table_nodes import (
    aggregate_results,
    collect_drift,
    collect_results,
    summarise_results,
)
from usn.pipelines.scoring import reference_nodes, scoring_node
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters

REPORTED = {
    **{name: name for name in ("results", "summary", "comparisons", "aggregates", "drift")},
    **{name: name for name in ("drift_figure", "correlation_figure")},
    "figure": "returns_figure",
}


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    references = reference_nodes(parameters)
    scores = [
        scoring_node(parameters, part, method)
        for part in parameters.study.parts
        for method in part.methods
    ]
    tables = [node.outputs[0] for node in references + scores]
    layout: dict[str, Any] = {"n_references": len(references)}
    if variants := [own for own in parameters.study.variants if not own.is_candidate]:
        layout["variants"] = variants
    compared = ["results", "params:study.baselines"]
    nodes = [
        *references,
        *scores,
        stage_node(collect_results, None, tables, "results", **layout),
        stage_node(summarise_results, None, compared, ["summary", "comparisons"]),
        stage_node(aggregate_results, None, compared, "aggregates"),
        stage_node(plot_returns, None, ["results"], "returns_figure"),
        stage_node(
            export_for_paper,
            None,
            ["results", "summary", "comparisons", "aggregates", "params:study.display_names"],
            ["latex_tables", "returns_pdf", "returns_svg"],
        ),
    ]
    if drifts := [name for node in scores for name in node.outputs[1:]]:
        nodes.append(stage_node(collect_drift, None, drifts, "drift"))
        nodes.append(stage_node(plot_drift, None, ["drift"], "drift_figure"))
    return [*nodes, report_node(parameters, study, nodes)]


def report_node(parameters: Parameters, study: str, others: list[Node]) -> Node:
    """It shows what the other nodes of its pipeline make."""
    made = {name for node in others for name in node.outputs}
    inputs = {keyword: name for keyword, name in REPORTED.items() if name in made}
    grid = parameters.study
    noise = {part.noise: parameters.noise_kind(part.noise) for part in grid.parts}
    settings = {
        "study": grid.model_dump(mode="json", exclude={"variants"}, exclude_defaults=True),
        "evaluation": parameters.evaluation,
        "tasks": {name: parameters.tasks[name] for name in grid.all_tasks},
        "noise": parameters.noise,
        "noise_kinds": noise,
        "methods": {name: parameters.methods[name] for name in grid.all_methods},
    }
    text = yaml.safe_dump(
        to_jsonable_python(settings, exclude_none=True), default_flow_style=None, sort_keys=False
    )
    return stage_node(write_report, None, inputs, "report", study=study, settings=text)
