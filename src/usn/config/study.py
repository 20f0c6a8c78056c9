"""A study: which policies to train, and everything else in a project's parameters."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import prod
from string import ascii_lowercase
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from usn.config.base import Location, Name, Seed, Settings, Share
from usn.config.methods import MethodSettings, TrainingSettings, expand_methods
from usn.config.noise import BUILT_IN, KindSettings, NoiseKind, NoiseSettings, breaks_transitions
from usn.config.registry import describe_unknown_kind, is_import_path
from usn.config.tasks import TaskSettings
from usn.errors import UsnError, describe_unknown

MAX_POLICIES = 200_000
Item = TypeVar("Item")


def _as_list(value: Any) -> Any:
    """`--params` cannot carry a list, so one value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: tuple) -> tuple:
    if not values:
        raise ValueError("list at least one value.")
    value, count = Counter(values).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{value!r} is listed {count} times.")
    return values


def _count_as_seeds(value: Any) -> Any:
    if isinstance(value, int) and value > MAX_POLICIES:
        raise ValueError(f"a number here is a count of seeds; for that one seed write [{value}].")
    return list(range(value)) if isinstance(value, int) else value


def _noise_name(kind: str) -> str:
    """An import path as a name that a dataset and a folder can have."""
    return re.sub(r"[\W_]+", "_", kind).strip("_") if is_import_path(kind) else kind


Axis = Annotated[tuple[Item, ...], BeforeValidator(_as_list), AfterValidator(_distinct)]
Seeds = Annotated[tuple[Seed, ...], BeforeValidator(_count_as_seeds), AfterValidator(_distinct)]


@dataclass(frozen=True)
class Part:
    """Some (rate, seed) cells of one task and noise kind. Each method trains them as one stack."""

    task: str
    noise: str
    label: str
    cells: tuple[tuple[float, int], ...]
    methods: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.task}__{self.noise}__{self.label}"


class Grid(Settings):
    """One policy for every combination. `seeds` is a list, or a count from 0."""

    tasks: Axis[str]
    noise: Axis[Annotated[str, AfterValidator(_noise_name)]]
    rates: Axis[Share]
    methods: Axis[str]
    seeds: Seeds

    @property
    def axes(self) -> tuple[tuple, ...]:
        return self.tasks, self.noise, self.rates, self.methods, self.seeds

    @property
    def size(self) -> int:
        return prod(map(len, self.axes))


class StudySettings(Grid):
    """The main grid, and more.

    Attributes:
        also: further grids; each takes the axes that it leaves out from the main one.
        baselines: the methods that every other is compared with, where the study has them.
        stack_size: the most policies that one node trains together.
    """

    also: Annotated[tuple[Grid, ...], Field(max_length=len(ascii_lowercase) - 1)] = ()
    baselines: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    stack_size: PositiveInt = 64

    @property
    def grids(self) -> tuple[Grid, ...]:
        return (self, *self.also)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        parts = []
        for letter, grid in zip(ascii_lowercase, self.grids, strict=False):
            # Seeds vary slowest, so that more seeds leave the full stacks as they were.
            cells = [(rate, seed) for seed in grid.seeds for rate in grid.rates]
            chunks = [cells[i : i + self.stack_size] for i in range(0, len(cells), self.stack_size)]
            for task, noise, (number, chunk) in product(
                grid.tasks, grid.noise, enumerate(chunks, 1)
            ):
                parts.append(Part(task, noise, f"{letter}{number}", tuple(chunk), grid.methods))
        return tuple(parts)

    @property
    def all_tasks(self) -> list[str]:
        return list(dict.fromkeys(task for grid in self.grids for task in grid.tasks))

    @property
    def all_methods(self) -> list[str]:
        return list(dict.fromkeys(method for grid in self.grids for method in grid.methods))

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
            if all(shared):
                raise ValueError(f"two grids both hold {[min(s) for s in shared]}; keep it in one.")
        return self


class EvaluationSettings(Settings):
    episodes: PositiveInt = 20


class CorrelationSettings(Settings):
    """Section 3.2 and appendix C.

    Attributes:
        rates: the noise rates at which models trained on clean labels are measured.
        methods: those models. BCQ gives its imitator, and GAIL its actor and discriminator.
        rows: how many rows a measure is taken on.
        optimality: also measure on recordings of the expert's weaker checkpoints.
        detection_rates: train `detection_method` on labels this noisy, and ask how well each
            score, and USN's selection, finds the wrong ones.
    """

    rates: Annotated[Axis[Share], Field(min_length=3)] = tuple(tenths / 10 for tenths in range(9))
    seeds: Seeds = (0, 1, 2, 3, 4)
    methods: Axis[str] = ("bc",)
    rows: Annotated[int, Field(ge=2, le=20_000)] = 2000
    optimality: bool = False
    detection_rates: Annotated[tuple[Share, ...], BeforeValidator(_as_list)] = ()
    detection_method: str = "bc_usn"


class CompoundingSettings(Settings):
    """The `compounding_error` pipeline: each example at each horizon T and error epsilon."""

    horizons: Axis[Annotated[int, Field(ge=2, le=1000)]] = (5, 10, 20, 40)
    errors: Axis[Annotated[float, Field(gt=0, le=0.5)]] = (0.005, 0.02)
    episodes: Annotated[int, Field(ge=2)] = 1000
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_errors(self) -> Self:
        if max(self.errors) * max(self.horizons) > 1:
            raise ValueError("the three-state example needs every error at most 1 / horizon.")
        return self


class AuditSettings(Settings):
    """The `label_audit` pipeline."""

    probe_steps: NonNegativeInt = 0
    seed: Seed = 0


class StorageSettings(Settings):
    """Where outputs go.

    Attributes:
        root: a folder or an fsspec URL that every worker can reach.
        tracking_uri: MLflow's; else MLFLOW_TRACKING_URI; else SQLite in the project's data folder.
        checkpoint_seconds: how often `usn sweep` saves the state of a long node.
    """

    root: Location = "data"
    tracking_uri: str | None = None
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 30


class Parameters(Settings):
    """All of a project's parameters."""

    study: StudySettings
    tasks: dict[Name, TaskSettings]
    training: TrainingSettings = TrainingSettings()
    methods: dict[Name, MethodSettings]
    noise: NoiseSettings = NoiseSettings()
    noise_kinds: dict[Name, KindSettings] = Field(default_factory=dict)
    evaluation: EvaluationSettings = EvaluationSettings()
    correlation: CorrelationSettings = CorrelationSettings()
    compounding: CompoundingSettings = CompoundingSettings()
    audit: AuditSettings = AuditSettings()
    storage: StorageSettings = StorageSettings()
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _expand_methods(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(values.get("methods"), dict):
            return values
        return values | {"methods": expand_methods(values["methods"], values.get("training", {}))}

    @model_validator(mode="before")
    @classmethod
    def _name_noise_paths(cls, values: Any) -> Any:
        """An import path in a grid is short for an entry of `noise_kinds` with no keywords."""
        try:
            grids = [values["study"], *values["study"].get("also", ())]
            listed = [kind for grid in grids for kind in _as_list(grid.get("noise", ()))]
            paths = {_noise_name(kind): {"kind": kind} for kind in listed if is_import_path(kind)}
            return values | {"noise_kinds": paths | values.get("noise_kinds", {})}
        except (AttributeError, KeyError, TypeError):
            return values  # The fields' own checks will say what is wrong.

    @model_validator(mode="after")
    def _check_noise(self) -> Self:
        for name in self.noise_kinds.keys() & get_args(NoiseKind):
            raise ValueError(f"noise_kinds.{name}: that name is a built-in kind's. Choose another.")
        listed = {kind for grid in self.study.grids for kind in grid.noise}
        for kind in sorted(listed - self.noise_kinds.keys()):
            if kind not in BUILT_IN:
                known = {*BUILT_IN, *self.noise_kinds}
                raise ValueError(f"study.noise: {describe_unknown_kind('noise kind', kind, known)}")
            for key, field in BUILT_IN[kind].model_fields.items():
                if field.is_required():
                    raise ValueError(
                        f"study.noise: {kind} needs its `{key}`. "
                        f"Write noise_kinds.{kind}: {{kind: {kind}, {key}: [...]}}."
                    )
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for task in self.study.all_tasks:
            if task not in self.tasks:
                raise ValueError(f"study.tasks: {describe_unknown('task', task, self.tasks)}")
        for method in (*self.study.all_methods, *self.study.baselines):
            if method not in self.methods:
                raise ValueError(f"study: {describe_unknown('method', method, self.methods)}")
        for grid in self.study.grids:
            for task, method in product(grid.tasks, grid.methods):
                self._check_pairing(task, method)
            for noise, method in product(grid.noise, grid.methods):
                self._check_learner(noise, method)
        return self

    @model_validator(mode="after")
    def _check_correlation(self) -> Self:
        settings = self.correlation
        detectors = [settings.detection_method] if settings.detection_rates else []
        for method in (*settings.methods, *detectors):
            if method not in self.methods:
                raise ValueError(f"correlation: {describe_unknown('method', method, self.methods)}")
        for method in (name for name in settings.methods if self.methods[name].asks_expert):
            raise ValueError(f"correlation.methods: {method} is not measured. Use bc.")
        for task, method in product(self.study.all_tasks, settings.methods):
            self._check_pairing(task, method)
        for detector in (self.methods[name] for name in detectors):
            if detector.objective.kind != "usn" or detector.uses_mc_dropout:
                raise ValueError(
                    "correlation.detection_method needs the usn objective, without mc_dropout."
                )
        return self

    def own_noise(self, names: Iterable[str]) -> dict[str, Any]:
        """A node's `own_noise` keyword, if any of these names is in `noise_kinds`."""
        own = {name: self.noise_kinds[name] for name in names if name in self.noise_kinds}
        return {"own_noise": own} if own else {}

    def noise_kind(self, name: str) -> KindSettings:
        """What a name in `study.noise` stands for, apart from the `noise` section."""
        return self.noise_kinds.get(name) or BUILT_IN[name]()

    def task_changes(self, task: str, method: str) -> dict[str, Any]:
        """What a task lays over a method's own settings."""
        return self.tasks[task].changes_to(self.methods[method])

    def _check_learner(self, noise: str, method: str) -> None:
        """A stack shares the clean recording's next states, which such a noise would have lost."""
        learner = self.methods[method].learner.kind
        if breaks_transitions(self.noise_kind(noise)) and learner not in ("bc", "gail", "dagger"):
            raise ValueError(
                f"{method} cannot be studied under {noise} noise: its learner may read next "
                "states, and would be given the true ones. Use a bc or gail learner there."
            )

    def _check_pairing(self, task: str, method: str) -> None:
        try:
            self.methods[method].with_changes(self.task_changes(task, method))
        except UsnError as error:
            cause = str(error).splitlines()[-1].strip()
            raise ValueError(f"{method}, as tasks.{task} changes it: {cause}") from None
        if self.methods[method].asks_expert and self.tasks[task].expert is None:
            raise ValueError(f"{method} asks an expert for labels, and tasks.{task} has none.")
        if self.tasks[task].environment is None:
            cure = f"a simulator: give tasks.{task} an environment."
            if (repair := self.methods[method].repair) and repair.probe_steps:
                raise ValueError(f"{method} probes {cure}")
            if self.methods[method].is_online:
                raise ValueError(f"{method} acts in {cure}")
