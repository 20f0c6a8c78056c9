"""A grid over settings. Each combination becomes a task, noise kind or method of its own."""

import re
from functools import reduce
from itertools import product
from math import prod
from typing import Any, Literal

from usn.config.base import merge, parse_settings
from usn.config.grids import Variant, nested
from usn.errors import UsnError, describe_unknown
from usn.project.schema import Parameters

Axis = Literal["tasks", "noise", "methods"]
Candidates = dict[str, tuple[Any, ...]]

SECTIONS: dict[str, Axis] = {
    **dict.fromkeys(("training", "objective", "learner", "repair"), "methods"),
    **dict.fromkeys(("recording", "environment", "expert"), "tasks"),
    "noise": "noise",
}
# These decide which nodes a method needs, which is settled before any tuning has run.
UNTUNABLE = re.compile(r"(.*\.)?(repair\..*|learner\.(kind|start)|training\.encoder.*)")
MOST_COMBINATIONS = 1000


def with_variants(parameters: Parameters) -> Parameters:
    """The parameters with every `vary` written out, and with the candidates of `study.tune`."""
    study = parameters.study
    if not (study.tune or any(grid.vary for grid in study.grids)):
        return parameters
    writer, values = _Writer(parameters), study.model_dump()
    for grid in (values, *values["also"]):
        varied = writer.checked(grid.pop("vary"), "study.vary", grid["methods"])
        for axis in ("tasks", "noise", "methods"):
            grid[axis] = [new for name in grid[axis] for new in writer.write(axis, name, varied)]
    if study.tune:
        over = writer.checked(study.tune.over, "study.tune.over", study.all_methods)
        for key in over:
            if _axis(key) != "methods" or UNTUNABLE.fullmatch(key):
                raise UsnError(f"study.tune.over: {key} cannot be tuned. Put it in study.vary.")
        grids = (values, *values["also"])
        for method in dict.fromkeys(name for grid in grids for name in grid["methods"]):
            writer.write("methods", method, over, is_candidate=True)
    changes = {"study": values | {"variants": writer.variants, "also": list(values["also"])}}
    expanded = parse_settings(Parameters, dict(parameters) | writer.sections | changes)
    _check_that_they_differ(expanded)
    return expanded


class _Writer:
    """Adds variants to the `tasks`, `noise_kinds` and `methods` sections."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.variants: list[Variant] = []
        self.sections: dict[str, dict[str, Any]] = {
            "tasks": {name: task.model_dump() for name, task in parameters.tasks.items()},
            "noise_kinds": dict(parameters.noise_kinds),
            "methods": {
                name: {key: own for key, own in method.model_dump().items() if own is not None}
                for name, method in parameters.methods.items()
            },
        }

    def checked(self, candidates: Candidates, place: str, methods: list[str]) -> Candidates:
        for key in candidates:
            if (first := key.partition(".")[0]) not in (*SECTIONS, *methods) or "." not in key:
                known = describe_unknown("section", first, [*SECTIONS, *methods])
                raise UsnError(f"{place}: {known} Write a key such as training.learning_rate.")
        return candidates

    def write(
        self, axis: Axis, name: str, candidates: Candidates, is_candidate: bool = False
    ) -> list[str]:
        """The names that take the place of one. A key that starts with a method is its alone."""
        base = next((own.of for own in self.variants if own.name == name), name)
        own = {key: v for key, v in candidates.items() if SECTIONS.get(_first(key)) == axis}
        if axis == "methods":
            own |= {k.partition(".")[2]: v for k, v in candidates.items() if _first(k) == base}
        if not own:
            return [name]
        if (count := prod(map(len, own.values()))) > MOST_COMBINATIONS:
            raise UsnError(f"{name} would have {count:,} variants; the most is 1,000.")
        combinations = (dict(zip(own, values, strict=True)) for values in product(*own.values()))
        return [self._add(axis, name, changes, is_candidate) for changes in combinations]

    def _add(self, axis: Axis, name: str, changes: dict[str, Any], is_candidate: bool) -> str:
        words = [f"{key.rpartition('.')[2]}_{_spelled(value)}" for key, value in changes.items()]
        new = re.sub(r"[^A-Za-z0-9]+", "_", "_".join([name, *words])).strip("_")
        variant = Variant(axis=axis, name=new, of=name, changes=changes, is_candidate=is_candidate)
        if variant in self.variants:
            return new
        section = self.sections["noise_kinds" if axis == "noise" else axis]
        if new in section:
            raise UsnError(f"a variant of {name} would be called {new}, and that name is taken.")
        if axis == "noise":
            section[new] = merge(
                self._parameters.noise_kind(name).model_dump(), nested(changes)["noise"]
            )
        else:
            section[new] = {"extends": name} | nested(changes)
        self.variants.append(variant)
        return new


def _first(key: str) -> str:
    return key.partition(".")[0]


def _axis(key: str) -> Axis:
    return SECTIONS.get(_first(key), "methods")


def _spelled(value: Any) -> str:
    return re.sub(r"(?<=\d)\.(?=\d)", "p", str(value)).replace("-", "m")


def _check_that_they_differ(parameters: Parameters) -> None:
    """A task's own `training` and `online` keys win over a method's, and so over a variant's."""
    study = parameters.study
    changed = {own.name: own.changes for own in study.variants if own.axis == "methods"}
    for part in study.all_parts:
        for method in set(part.methods) & changed.keys():
            by_task: Any = parameters.task_changes(part.task, method)
            for key in changed[method]:
                if reduce(lambda own, k: (own or {}).get(k), key.split("."), by_task) is not None:
                    raise UsnError(f"{key} cannot vary, since tasks.{part.task} sets it.")
