"""A label that shows in the next observation, where it vouches for itself."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from usn.config.noise import LeakSettings, NoiseSettings
from usn.data.value import Demonstrations
from usn.noise.checks import check_sequential, check_vectors
from usn.noise.kinds import Symmetric
from usn.spaces import ObservationSpace

COLUMN = "previous_action"


class Leak(LeakSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        check_sequential(demonstrations, self.kind)
        check_vectors(demonstrations, self.kind)
        labels = Symmetric(NoiseSettings()).labels(demonstrations, rate, seed)
        shown = labels[:, None]
        if self.encoding == "one_hot":
            shown = shown == np.arange(demonstrations.n_actions)
        shown = shown.astype(np.min_scalar_type(demonstrations.n_actions))
        previous = np.roll(shown, 1, axis=0)
        previous[demonstrations.first_rows] = 0
        last_shown = shown[demonstrations.last_rows]
        return replace(
            demonstrations,
            actions=labels,
            observations=np.hstack([demonstrations.states[:], previous]),
            final_observations={
                episode: np.append(observation, last_shown[episode])
                for episode, observation in demonstrations.final_observations.items()
            },
            observation_space=_widened(demonstrations.observation_space, shown.shape[1]),
        )


def _widened(space: ObservationSpace, width: int) -> ObservationSpace:
    """The space with `width` more numbers, and with the names and choices that it had."""
    name = COLUMN
    while name in space.titles:
        name += "_"
    added = [name] if width == 1 else [f"{name}[{index}]" for index in range(width)]
    columns = (*space.row_names, *added) if space.has_names else None
    if isinstance(space.gym, spaces.Box):
        return ObservationSpace(ObservationSpace.of_array([space.size + width]).gym, columns)
    parts = spaces.Tuple([space.gym, ObservationSpace.of_array([width]).gym])
    return ObservationSpace(parts, columns, space.categories)
