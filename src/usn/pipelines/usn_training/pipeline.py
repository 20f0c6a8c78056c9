from itertools import chain
from typing import Any

from kedro.pipeline import Node

from usn.config.grids import Part
from usn.config.methods import RepairSettings
from usn.config.names import named
from usn.noise.registry import changes_recording
from usn.pipelines.scoring import scoring_node
from usn.pipelines.usn_training import faulty_repair_nodes, repair_nodes
from usn.pipelines.usn_training.dagger_nodes import train_dagger
from usn.pipelines.usn_training.nodes import train
from usn.pipelines.usn_training.online_nodes import train_online
from usn.pipelines.usn_training.tuning_nodes import (
    choose_settings,
    rank_candidates,
    score_candidates,
)
from usn.pipelines.wiring import stage_node
from usn.project.schema import Parameters

# Repairs are not stacked, so a stack's are shared among nodes, which workers run side by side.
REPAIRS_IN_A_NODE = 7


def create_nodes(parameters: Parameters, study: str) -> list[Node]:
    nodes: list[Node] = []
    for part in parameters.study.all_parts:
        # Methods that repair in the same way share one repair.
        repairs = {parameters.methods[method].repair for method in part.methods}
        repairers = {r: _repair_nodes(parameters, part, r) for r in repairs if r is not None}
        nodes += chain(*repairers.values())
        for method in part.methods:
            wanted = parameters.methods[method].repair
            labels = repairers[wanted][-1].outputs[0] if wanted else named(part.name, "labels")
            nodes += _training_nodes(parameters, part, method, labels)
    return nodes + _tuning_nodes(parameters)


def _tuning_nodes(parameters: Parameters) -> list[Node]:
    """Candidates are scored in this stage, since the study's own training waits for the choice."""
    study = parameters.study
    if not study.tuning_parts:
        return []
    scoring = [
        scoring_node(parameters, part, method, score_candidates)
        for part in study.tuning_parts
        for method in part.methods
    ]
    scores = [node.outputs[0] for node in scoring]
    tried = {own.name: (own.of, own.changes) for own in study.variants if own.is_candidate}
    nodes = [*scoring, stage_node(rank_candidates, None, scores, "tuning", candidates=tried)]
    for task, method in dict.fromkeys((p.task, m) for p in study.parts for m in p.methods):
        if candidates := {own.name: own.changes for own in study.candidates(method)}:
            subject, inputs = named(task, method), [f"params:methods.{method}", "tuning"]
            output, fixed = named(subject, "settings"), {"task": task, "candidates": candidates}
            nodes.append(stage_node(choose_settings, subject, inputs, output, tags=None, **fixed))
    return [node.tag("tuning") for node in nodes]


def _training_nodes(parameters: Parameters, part: Part, method: str, labels: str) -> list[Node]:
    stack, settings = named(part.name, method), parameters.methods[method]
    changes = parameters.task_changes(part.task, method)
    fixed: dict[str, Any] = {"task": part.task, "method": method, "task_changes": changes}
    inputs = [
        named(part.source, "demonstrations"),
        labels,
        named(part.task, method, "settings")
        if parameters.study.candidates(method)
        else f"params:methods.{method}",
        "params:device",
    ]
    outputs = [named(stack, "policies"), named(stack, "curves")]
    if parameters.tasks[part.task].environment is None:
        fixed["held_out"] = True
    if not (settings.is_online or settings.asks_expert):
        return [stage_node(train, stack, inputs, outputs, **fixed)]
    cloned = [named(stack, "clones"), named(stack, "cloning_curves")]
    cloning = [stage_node(train, stack, inputs, cloned, **fixed)] if settings.clones else []
    world = [f"params:tasks.{part.task}.environment", "params:noise"]
    fixed |= parameters.own_noise([part.noise])
    starts = [node.outputs[0] for node in cloning]
    if settings.asks_expert:
        starts.append(parameters.expert_input(part.task, part.expert))
    further = train_dagger if settings.asks_expert else train_online
    return [*cloning, stage_node(further, stack, [*inputs, *world, *starts], outputs, **fixed)]


def _repair_nodes(parameters: Parameters, part: Part, settings: RepairSettings) -> list[Node]:
    """The last one gives all of the part's repaired labels."""
    given = settings.model_dump(exclude_defaults=True)
    subject = named(
        part.name,
        "_".join(key if value is True else f"{key}_{value}" for key, value in given.items())
        or "unaided",
    )
    served = [method for method in part.methods if parameters.methods[method].repair == settings]
    noise = parameters.noise_kind(part.noise)
    remade: dict[str, Any] = {"noise": noise} if changes_recording(noise) else {}
    tags = [part.task, part.noise, *served]

    def repair_node(name: str, **rows: int) -> Node:
        return stage_node(
            faulty_repair_nodes.repair if remade else repair_nodes.repair,
            name,
            [named(part.source, "demonstrations"), named(part.name, "labels")],
            named(name, "repaired"),
            tags=tags,
            settings=settings,
            simulator=parameters.tasks[part.task].environment if settings.probe_steps else None,
            **remade,
            **rows,
        )

    if len(part.cells) <= REPAIRS_IN_A_NODE:
        return [repair_node(subject)]
    pieces = [
        repair_node(f"{subject}_from_{start}", start=start, stop=start + REPAIRS_IN_A_NODE)
        for start in range(0, len(part.cells), REPAIRS_IN_A_NODE)
    ]
    inputs, output = [node.outputs[0] for node in pieces], named(subject, "repaired")
    return [*pieces, stage_node(repair_nodes.join_repairs, subject, inputs, output, tags=tags)]
