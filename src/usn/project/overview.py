"""The graph on which Kedro-Viz opens: a node for each stage, and a dataset for each kind.

A study's own graph has a row as wide as its number of stacks, which no window shows legibly.
"""

from collections import defaultdict
from typing import Any

from kedro.pipeline import Node, Pipeline

from usn.config.names import SEPARATOR

# Shown though no later stage reads them.
ENDS = ("results", "returns_figure", "report")


class Overview:
    """`nodes` and `datasets` say what each name stands for. A project's own nodes stay single."""

    def __init__(self, whole: Pipeline) -> None:
        stages, kinds = defaultdict[str, list[Node]](list), defaultdict[str, list[str]](list)
        for node in whole.nodes:
            is_ours = str(getattr(node.func, "__module__", "")).startswith("usn.pipelines.")
            stages[str(node.namespace) if is_ours else node.name].append(node)
        # One kind may come from two stages, as scores do from tuning and from evaluation.
        made_by = {name: key for key, own in stages.items() for n in own for name in n.outputs}
        read = {
            key: {name for node in own for name in node.inputs if made_by.get(name, key) != key}
            for key, own in stages.items()
        }
        is_single = {key: own[0].name == key for key, own in stages.items()}
        crossing = set(ENDS).union(*read.values())
        for name, stage in sorted(made_by.items()):
            if name in crossing or is_single[stage]:
                kind = name if is_single[stage] else name.rpartition(SEPARATOR)[2]
                kinds[f"{stage} {kind}"].append(name)
        self.nodes = {key: [node.name for node in own] for key, own in stages.items()}
        self.datasets = {_title(names): names for names in kinds.values()}
        titles = {name: title for title, names in self.datasets.items() for name in names}
        self.graph = Pipeline(
            Node(
                stand_in,
                sorted({titles[name] for name in read[key]}),
                [title for title, names in self.datasets.items() if made_by[names[0]] == key],
                name=key,
            )
            for key in stages
            if read[key] or any(made_by[name] == key for name in titles)
        )


def stand_in(*inputs: Any) -> None:
    """This node stands for several. Choose its pipeline, or `whole_study`, to see each."""


def _title(names: list[str]) -> str:
    """Of several datasets, such as `policies-x20`. The first one gives the preview."""
    return f"{names[0].rpartition(SEPARATOR)[2]}-x{len(names)}" if len(names) > 1 else names[0]
