"""A project's parameters: its study, and everything that the study names.

This imports every noise kind. Nodes import single sections instead, so that editing a kind does
not make `usn sweep` run them again.
"""

from collections.abc import Iterable
from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from usn.config.base import Name, Settings, expand_extends
from usn.config.grids import StudySettings, as_list, noise_name
from usn.config.methods import MethodSettings, TrainingSettings, expand_methods
from usn.config.names import named, of_expert, task_of
from usn.config.registry import PluginSettings, describe_unknown_kind, is_import_path
from usn.config.study import (
    AuditSettings,
    CompoundingSettings,
    CorrelationSettings,
    EvaluationSettings,
    StorageSettings,
)
from usn.config.tasks import ExpertTrainingSettings, TaskSettings
from usn.errors import UsnError, describe_unknown
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import (
    BUILT_IN,
    ROW_BY_ROW,
    KindSettings,
    breaks_transitions,
    spoils_only_labels,
)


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
    def _expand_tasks(cls, values: Any) -> Any:
        tasks = values.get("tasks") if isinstance(values, dict) else None
        if not (isinstance(tasks, dict) and all(isinstance(own, dict) for own in tasks.values())):
            return values
        expanded = expand_extends(tasks, "task", {})
        parents = {name: {"extends": own.get("extends")} for name, own in tasks.items()}
        return values | {"tasks": {name: expanded[name] | parents[name] for name in tasks}}

    @model_validator(mode="after")
    def _count_experts(self) -> Self:
        self.study._with_one_expert = frozenset(
            name
            for name, task in self.tasks.items()
            if not isinstance(task.expert, ExpertTrainingSettings)
            or getattr(task.expert, "pretrained", False)
        )
        for name in self.tasks if self.study.experts > 1 else ():
            if task_of(name) != name and task_of(name) in self.tasks:
                raise ValueError(f"tasks.{name}: that names an expert of {task_of(name)}.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _name_noise_paths(cls, values: Any) -> Any:
        """An import path in a grid is short for an entry of `noise_kinds` with no keywords."""
        try:
            grids = [values["study"], *values["study"].get("also", ())]
            listed = [kind for grid in grids for kind in as_list(grid.get("noise", ()))]
            paths = {noise_name(kind): {"kind": kind} for kind in listed if is_import_path(kind)}
            return values | {"noise_kinds": paths | values.get("noise_kinds", {})}
        except (AttributeError, KeyError, TypeError):
            return values  # The fields' own checks will say what is wrong.

    @model_validator(mode="after")
    def _check_noise(self) -> Self:
        for name in self.noise_kinds.keys() & ROW_BY_ROW:
            raise ValueError(f"noise_kinds.{name}: that name is a built-in kind's. Choose another.")
        listed = {kind for grid in self.study.grids for kind in grid.noise}
        listed.update((self.study.tune and self.study.tune.noise) or ())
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
        for task in settings.tasks or ():
            if task not in self.tasks:
                raise ValueError(f"correlation: {describe_unknown('task', task, self.tasks)}")
        for task, method in product(self.correlation_tasks, settings.methods):
            self._check_pairing(task, method)
        for detector in (self.methods[name] for name in detectors):
            if detector.objective.kind != "usn" or detector.uses_mc_dropout:
                raise ValueError(
                    "correlation.detection_method needs the usn objective, without mc_dropout."
                )
        return self

    @property
    def correlation_tasks(self) -> list[str]:
        chosen = self.correlation.tasks
        return [task for task in self.study.all_tasks if chosen is None or task in chosen]

    def expert_owner(self, task: str) -> str:
        """A task shares the experts of the one that it extends, unless it changes what they are."""
        own = self.tasks[task]
        if own.extends is None:
            return task
        parent = self.tasks[own.extends]
        is_shared = (own.environment, own.expert) == (parent.environment, parent.expert)
        return self.expert_owner(own.extends) if is_shared else task

    def expert_dataset(self, task: str, expert: int = 0) -> str:
        return named(of_expert(self.expert_owner(task), expert), "expert")

    def expert_input(self, task: str, expert: int = 0) -> str:
        """What a node reads for the expert: its dataset, or the settings that name its code."""
        if isinstance(self.tasks[task].expert, PluginSettings):
            return f"params:tasks.{task}.expert"
        return self.expert_dataset(task, expert)

    def own_noise(self, names: Iterable[str]) -> dict[str, Any]:
        """A node's `own_noise` keyword, if any of these names is in `noise_kinds`."""
        own = {name: self.noise_kinds[name] for name in names if name in self.noise_kinds}
        return {"own_noise": own} if own else {}

    def noise_kind(self, name: str) -> KindSettings:
        """What a name in `study.noise` stands for, apart from the `noise` section."""
        return self.noise_kinds.get(name) or BUILT_IN[name].model_validate({})

    def task_changes(self, task: str, method: str) -> dict[str, Any]:
        """What a task lays over a method's own settings."""
        return self.tasks[task].changes_to(self.methods[method])

    def _check_learner(self, noise: str, method: str) -> None:
        """A stack shares the clean recording's next states, which such a noise would have lost."""
        if not spoils_only_labels(self.noise_kind(noise)):
            raise ValueError(
                f"{noise} noise is a fault of the states or the files, and a study's learners get "
                "the clean ones. Make it with usn.noise.add_fault, and train on that."
            )
        learner = self.methods[method].learner
        is_baseline = isinstance(learner, PluginSettings) and learner.is_baseline
        only_clones = is_baseline or learner.kind in ("bc", "gail", "dagger")
        if breaks_transitions(self.noise_kind(noise)) and not only_clones:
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
        if self.methods[method].asks_expert and not self.tasks[task].can_ask_expert:
            raise ValueError(
                f"{method} asks an expert for labels, and tasks.{task} has none for its states."
            )
        if self.tasks[task].environment is None:
            cure = f"a simulator: give tasks.{task} an environment."
            if (repair := self.methods[method].repair) and repair.probe_steps:
                raise ValueError(f"{method} probes {cure}")
            if self.methods[method].is_online:
                raise ValueError(f"{method} acts in {cure}")
