"""Names for Kedro-Viz, whose sidebar cuts long ones and whose graph fits its widest row.

`lunarlander__state_dependent__a1__bc__policies` is `bc-policies` in a study with one task, noise
kind and part, and `lun-sta-bc-policies` in one with several tasks and noise kinds.
"""

import re
from collections import Counter
from collections.abc import Iterable

from kedro.pipeline import Node, Pipeline

from usn.config.grids import StudySettings
from usn.config.names import SEPARATOR, of_expert

VISIBLE = 26


class ShortNames:
    def __init__(self, study: StudySettings, graphs: Iterable[Pipeline]) -> None:
        nodes = {node for graph in graphs for node in graph.nodes}
        tasks, kinds, labels = (
            _abbreviations({getattr(part, axis) for part in study.all_parts})
            for axis in ("task", "noise", "label")
        )
        self._tasks = {
            of_expert(task, expert): "-".join(filter(None, [short, f"e{expert}" * bool(expert)]))
            for task, short in tasks.items()
            for expert in study.experts_of(task)
        }
        self._parts = {
            p.name: [self._tasks[p.source], kinds[p.noise], labels[p.label]]
            for p in study.all_parts
        }
        datasets = {name for node in nodes for name in node.inputs + node.outputs}
        self.datasets = _distinct(_fitted({name: self._shorten(name) for name in datasets}))
        self.nodes = _distinct({node.name: self._shorten_node(node) for node in nodes})

    def rename(self, graph: Pipeline) -> Pipeline:
        return Pipeline(list(map(self._rename_node, graph.nodes)))

    def _rename_node(self, node: Node) -> Node:
        def renamed(names: str | list[str] | dict[str, str] | None) -> object:
            if isinstance(names, dict):
                return {key: renamed(name) for key, name in names.items()}
            if isinstance(names, list):
                return list(map(renamed, names))
            return names and self.datasets.get(names, names)

        name = self.nodes.get(node.name, "").removeprefix(f"{node.namespace}.") or node._name
        return node._copy(inputs=renamed(node._inputs), outputs=renamed(node._outputs), name=name)

    def _shorten(self, name: str) -> str:
        pieces = name.split(SEPARATOR)
        if part := self._parts.get(SEPARATOR.join(pieces[:3])):
            return "-".join(filter(None, part + pieces[3:]))
        if len(pieces) > 1 and pieces[0] in self._tasks:
            return "-".join(filter(None, [self._tasks[pieces[0]], *pieces[1:]]))
        return name

    def _shorten_node(self, node: Node) -> str:
        verb, _, subject = node.name.partition(SEPARATOR)
        # The separator makes a bare task look like the start of a dataset's name.
        short = self._shorten(subject + SEPARATOR)
        return node.name if short.endswith(SEPARATOR) else f"{verb}-{short}".rstrip("-")


def _abbreviations(words: set[str]) -> dict[str, str]:
    """Three letters, and more only where that would confuse two; nothing for a lone word."""
    if len(words) == 1:
        return dict.fromkeys(words, "")
    short = {word: word[:3] for word in words}
    for longer in (lambda word: re.sub(r"([^_]{3})[^_]*", r"\1", word), str):
        uses = Counter(short.values())
        short = {word: new if uses[new] == 1 else longer(word) for word, new in short.items()}
    return short


def _fitted(short: dict[str, str]) -> dict[str, str]:
    """Names that are still alike where they are cut lose the middle of their method's name."""
    alike = Counter(new[:VISIBLE] for new in short.values())
    return {
        name: re.sub(r"([^\W_])[^\W_]*_(?=\w+-\w+$)", r"\1_", new)
        if alike[new[:VISIBLE]] > 1
        else new
        for name, new in short.items()
    }


def _distinct(short: dict[str, str]) -> dict[str, str]:
    """Leave a name as it is if its short form is another's, as with a project's own dataset."""
    uses = Counter(short.values())
    return {name: new for name, new in short.items() if new != name and uses[new] == 1}
