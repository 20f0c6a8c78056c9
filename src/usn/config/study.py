"""The sections of a project's parameters that set up single stages, and storage."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from usn.config.base import Location, Seed, Settings, Share
from usn.config.grids import Axis, Seeds, as_list


class EvaluationSettings(Settings):
    episodes: PositiveInt = 20


class CorrelationSettings(Settings):
    """Section 3.2 and appendix C.

    Attributes:
        tasks: of the study's tasks, only these are measured; all of them if None.
        rates: the noise rates at which models trained on clean labels are measured.
        methods: those models. BCQ gives its imitator, and GAIL its actor and discriminator.
        rows: how many rows a measure is taken on.
        optimality: also measure on recordings of the expert's weaker checkpoints.
        detection_rates: train `detection_method` on labels this noisy, and ask how well each
            score, and USN's selection, finds the wrong ones.
    """

    tasks: Annotated[tuple[str, ...], BeforeValidator(as_list)] | None = None
    rates: Annotated[Axis[Share], Field(min_length=3)] = tuple(tenths / 10 for tenths in range(9))
    seeds: Seeds = (0, 1, 2, 3, 4)
    methods: Axis[str] = ("bc",)
    rows: Annotated[int, Field(ge=2, le=20_000)] = 2000
    optimality: bool = False
    detection_rates: Annotated[tuple[Share, ...], BeforeValidator(as_list)] = ()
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
    false_alarm_rate: Annotated[float, Field(gt=0, lt=1)] = 0.01
    detectors: tuple[str, ...] = ()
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
