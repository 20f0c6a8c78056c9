"""Labels drawn from a confusion matrix that the user supplies."""

from dataclasses import replace

import numpy as np

from usn.config.noise import ConfusionSettings
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.runtime.seeds import random_stream


class Confusion(ConfusionSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        actions, size = demonstrations.actions, len(self.matrix)
        if size != demonstrations.n_actions:
            raise UsnError(
                f"the confusion matrix is {size} by {size}, "
                f"but the recording has {demonstrations.n_actions} actions."
            )
        stream = random_stream(seed, "noise", self.kind)
        is_drawn, labels = stream.random(len(actions)) < rate, actions.astype(np.int64)
        for action, row in enumerate(np.array(self.matrix)):
            own = actions == action
            labels[own] = stream.choice(size, own.sum(), p=row / row.sum())
        return replace(demonstrations, actions=np.where(is_drawn, labels, actions))
