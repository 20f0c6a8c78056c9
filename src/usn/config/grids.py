"""Which policies a study trains, and how they are shared out among its nodes."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, product
from math import prod
from string import ascii_lowercase
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    PrivateAttr,
    model_validator,
)

from usn.config.base import Seed, Settings, Share
from usn.config.names import named, of_expert
from usn.config.registry import is_import_path

MAX_POLICIES = 200_000
Item = TypeVar("Item")


def as_list(value: Any) -> Any:
    """`--params` cannot carry a list, so one value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def noise_name(kind: str) -> str:
    """An import path as a name that a dataset and a folder can have."""
    return re.sub(r"[\W_]+", "_", kind).strip("_") if is_import_path(kind) else kind


def _distinct(values: tuple) -> tuple:
    if not values:
        raise ValueError("list at least one value.")
    value, count = Counter(map(repr, values)).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{value} is listed {count} times.")
    return values


def _count_as_seeds(value: Any) -> Any:
    if isinstance(value, int) and value > MAX_POLICIES:
        raise ValueError(f"a number here is a count of seeds; for that one seed write [{value}].")
    return list(range(value)) if isinstance(value, int) else value


def _dotted(section: Any) -> Any:
    """`{a: {b: values}}`, which is what `--params` gives, as `{a.b: values}`."""
    if not isinstance(section, dict):
        return section
    flat: dict[str, Any] = {}
    for key, value in section.items():
        inner = _dotted(value) if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{rest}".rstrip("."): own for rest, own in inner.items()}
    return flat


def nested(changes: dict[str, Any]) -> dict[str, Any]:
    """`{a.b: 1}` as `{a: {b: 1}}`."""
    whole: dict[str, Any] = {}
    for key, value in changes.items():
        *sections, last = key.split(".")
        reduce(lambda section, name: section.setdefault(name, {}), sections, whole)[last] = value
    return whole


def in_words(changes: dict[str, Any]) -> str:
    return "; ".join(f"{key}={value}" for key, value in changes.items())


Axis = Annotated[tuple[Item, ...], BeforeValidator(as_list), AfterValidator(_distinct)]
Seeds = Annotated[tuple[Seed, ...], BeforeValidator(_count_as_seeds), AfterValidator(_distinct)]
NoiseAxis = Axis[Annotated[str, AfterValidator(noise_name)]]
Candidates = Annotated[dict[str, Axis[Any]], BeforeValidator(_dotted)]


@dataclass(frozen=True)
class Part:
    """Some (rate, seed) cells of one task, expert and noise kind. A method trains them together."""

    task: str
    noise: str
    label: str
    cells: tuple[tuple[float, int], ...]
    methods: tuple[str, ...]
    expert: int = 0

    @property
    def source(self) -> str:
        """What the names of its recording and its references start with."""
        return of_expert(self.task, self.expert)

    @property
    def name(self) -> str:
        return named(self.source, self.noise, self.label)


class Grid(Settings):
    """One policy for every combination. `seeds` is a list, or a count from 0.

    Attributes:
        vary: further axes: the values of any settings, such as `training.learning_rate`.
    """

    tasks: Axis[str]
    noise: NoiseAxis
    rates: Axis[Share]
    methods: Axis[str]
    seeds: Seeds
    vary: Candidates = Field(default_factory=dict)

    @property
    def axes(self) -> tuple[tuple, ...]:
        return self.tasks, self.noise, self.rates, self.methods, self.seeds

    @property
    def size(self) -> int:
        return prod(map(len, self.axes))


class TuningSettings(Settings):
    """On each task, each method takes the candidate with the best mean score on other seeds.

    Attributes:
        over: the candidate values of each setting.
        noise, rates: where they are tried. By default, wherever the method is studied.
    """

    over: Annotated[Candidates, Field(min_length=1)]
    seeds: Seeds = (1000, 1001, 1002)
    noise: NoiseAxis | None = None
    rates: Axis[Share] | None = None


class Variant(Settings):
    """A task, noise kind or method that stands for another one with some `changes`."""

    axis: Literal["tasks", "noise", "methods"]
    name: str
    of: str
    changes: dict[str, Any]
    is_candidate: bool = False


class StudySettings(Grid):
    """The main grid, and more.

    Attributes:
        also: further grids; each takes the axes that it leaves out from the main one.
        baselines: the methods that every other is compared with, where the study has them.
        experts: seed s learns from expert s mod this, and from that expert's own recording.
        display_names: what a paper's tables and figures call a method, task or noise kind.
        stack_size: the most policies that one node trains together.
        variants: what `vary` and `tune` came to. usn fills it in.
    """

    also: Annotated[tuple[Grid, ...], Field(max_length=len(ascii_lowercase) - 1)] = ()
    baselines: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    experts: PositiveInt = 1
    display_names: dict[str, str] = Field(default_factory=dict)
    stack_size: PositiveInt = 64
    tune: TuningSettings | None = None
    variants: tuple[Variant, ...] = ()
    # A supplied, pretrained or scripted expert, or a file, is all that such a task has.
    _with_one_expert: frozenset[str] = PrivateAttr(frozenset())

    @property
    def grids(self) -> tuple[Grid, ...]:
        return (self, *self.also)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        lettered = zip(ascii_lowercase, self.grids, strict=False)
        return tuple(part for letter, grid in lettered for part in self._split(grid, letter))

    @cached_property
    def tuning_parts(self) -> tuple[Part, ...]:
        """Like the study's own, but with the tuning's seeds, and each method's candidates."""
        if self.tune is None:
            return ()
        changes = self.tune.model_dump(exclude={"over"}, exclude_none=True)
        parts: dict[tuple, Part] = {}
        for letter, grid in zip(ascii_lowercase, self.grids, strict=False):
            candidates = tuple(own.name for m in grid.methods for own in self.candidates(m))
            tried = grid.model_copy(update=changes | {"methods": candidates})
            for part in self._split(tried, f"tuning_{letter}") if candidates else ():
                first = parts.setdefault(key := (part.task, part.noise, part.cells), part)
                parts[key] = replace(first, methods=(*dict.fromkeys(first.methods + part.methods),))
        return tuple(parts.values())

    @property
    def all_parts(self) -> tuple[Part, ...]:
        return (*self.parts, *self.tuning_parts)

    @property
    def all_tasks(self) -> list[str]:
        return list(dict.fromkeys(task for grid in self.grids for task in grid.tasks))

    @property
    def all_methods(self) -> list[str]:
        return list(dict.fromkeys(method for grid in self.grids for method in grid.methods))

    def candidates(self, method: str) -> list[Variant]:
        return [own for own in self.variants if own.is_candidate and own.of == method]

    def experts_of(self, task: str) -> list[int]:
        """Those that some seed learns from, and the first, which the other stages read."""
        return sorted({0, *(part.expert for part in self.all_parts if part.task == task)})

    def _split(self, grid: Grid, letter: str) -> list[Part]:
        parts = []
        for task, noise in product(grid.tasks, grid.noise):
            count = 1 if task in self._with_one_expert else self.experts
            by_expert: dict[int, list[tuple[float, int]]] = {}
            # Seeds vary slowest, so that more seeds leave the full stacks as they were.
            for seed, rate in product(grid.seeds, grid.rates):
                by_expert.setdefault(seed % count, []).append((rate, seed))
            for expert, cells in by_expert.items():
                for number, start in enumerate(range(0, len(cells), self.stack_size), 1):
                    chunk = tuple(cells[start : start + self.stack_size])
                    label = f"{letter}{number}"
                    parts.append(Part(task, noise, label, chunk, grid.methods, expert))
        return parts

    @model_validator(mode="before")
    @classmethod
    def _inherit_axes(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(values.get("also"), list):
            return values
        axes = {key: values[key] for key in Grid.model_fields if key in values}
        grids = [axes | grid if isinstance(grid, dict) else grid for grid in values["also"]]
        return values | {"also": grids}

    @model_validator(mode="after")
    def _check_grids(self) -> Self:
        size = sum(grid.size for grid in self.grids)
        if size > MAX_POLICIES:
            raise ValueError(
                f"this is {size:,} policies; split it into studies of {MAX_POLICIES:,}."
            )
        for first, second in combinations(self.grids, 2):
            shared = [set(a) & set(b) for a, b in zip(first.axes, second.axes, strict=True)]
            if all(shared) and not (first.vary or second.vary):
                raise ValueError(f"two grids both hold {[min(s) for s in shared]}; keep it in one.")
        studied = {seed for grid in self.grids for seed in grid.seeds}
        if self.tune and (both := studied.intersection(self.tune.seeds)):
            raise ValueError(
                f"seed {min(both)} would both choose settings and score them. "
                "Give tune.seeds seeds of their own, such as [1000, 1001, 1002]."
            )
        return self
