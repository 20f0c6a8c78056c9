"""How the measures of a clean-label model move as its data gets worse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from usn.analysis.correlation.classifiers import Rows, spread_over
from usn.analysis.correlation.clean_models import clean_models
from usn.config.methods import MethodSettings
from usn.config.registry import PluginSettings
from usn.config.study import CorrelationSettings
from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.data.value import Demonstrations
from usn.environments.fit import fit_task
from usn.environments.recording import record
from usn.errors import UsnError
from usn.learners.data import Member, Transitions
from usn.noise.base import Noise
from usn.noise.recordings import corrupt_recording
from usn.policies.policy import PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.progress import console
from usn.runtime.seeds import random_stream

HELD_OUT_SHARE = 0.2
# A weaker demonstrator's rows are spread over this many times as many steps, and so episodes.
RECORDED_PER_ROW = 3


@dataclass(frozen=True, eq=False)
class Trends:
    """One task's recordings, and the ways in which they are made worse."""

    demonstrations: Demonstrations
    settings: CorrelationSettings
    noises: Mapping[str, Noise]
    environment: EnvironmentSettings | None = None
    expert: PolicyStack | PluginSettings | None = None

    def measure(
        self, name: str, method: MethodSettings, device: str, checkpoint: Checkpoint | None = None
    ) -> pd.DataFrame:
        """Train on the first four fifths of the rows, and measure on others.

        Returns a row for each model, axis, level and seed, with a column for each measure.
        """
        data = self.demonstrations
        if len(data) < 5:
            raise UsnError(f"the correlation study needs 5 rows or more; got {len(data)}.")
        training, held_out = np.split(np.arange(len(data)), [int((1 - HELD_OUT_SHARE) * len(data))])
        members = [Member(seed, data.actions, training) for seed in self.settings.seeds]
        references = Rows(data.states, data.actions, spread_over(training, self.settings.rows))
        weaker = list(self._by_optimality())
        table = []
        task = fit_task(self.environment, data, "the recording") if self.environment else None
        trained = clean_models(
            Transitions.of(data), members, references, method, task, device, checkpoint
        )
        for seed, models in zip(self.settings.seeds, trained, strict=True):
            worse = [*self._by_noise(held_out, seed), *weaker]
            for (part, model), (axis, level, rows) in product(models.items(), worse):
                place = {"model": name + part, "axis": axis, "level": level, "seed": seed}
                table.append(place | model.measures(rows))
        return pd.DataFrame(table)

    def _by_noise(self, held_out: np.ndarray, seed: int) -> Iterator[tuple[str, float, Rows]]:
        data, later = self.demonstrations, self.demonstrations.take(held_out)
        states, measured = data.states, spread_over(held_out, self.settings.rows)
        for (kind, noise), rate in product(self.noises.items(), self.settings.rates):
            labels = data.actions.copy()
            labels[held_out] = corrupt_recording(later, noise, rate, seed)
            yield kind, rate, Rows(states, labels, measured)

    def _by_optimality(self) -> Iterator[tuple[str, float, Rows]]:
        """Fresh recordings of each checkpoint. The level is how far its return falls short."""
        if self.expert is None or self.environment is None:
            return
        if isinstance(self.expert, PluginSettings):
            console.print(
                f"The expert {self.expert.kind} has no checkpoints, so optimality is not measured.",
                style="yellow",
            )
            return
        returns = [member.get("mean_return") for member in self.expert.description.members]
        if len(returns) < 3 or None in returns:
            console.print(
                f"The {self.environment.id} expert has fewer than 3 scored checkpoints, so "
                "optimality is not measured. Lower its round_steps, or raise weaker_checkpoints.",
                style="yellow",
            )
            return
        seed = int(random_stream(0, "optimality").integers(2**32))
        recording = RecordingSettings(steps=RECORDED_PER_ROW * self.settings.rows, seed=seed)
        task = fit_task(self.environment, self.expert.description, "the expert")
        shortfalls = np.max(np.array(returns)) - np.array(returns)
        for index, shortfall in enumerate(shortfalls):
            data = record(self.expert.member(index).labels, task, recording)
            rows = spread_over(np.arange(len(data)), self.settings.rows)
            yield "optimality", shortfall, Rows(data.states, data.actions, rows)
