"""A label that shows in the next observation, where it vouches for itself."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from usn.noise.base import Kind
from usn.noise.checks import check_vectors
from usn.noise.kinds.flips import Symmetric

if TYPE_CHECKING:
    from usn.data.value import Demonstrations
    from usn.spaces import ObservationSpace

COLUMN = "previous_action"


class Leak(Kind):
    """Scattered errors at `rate`, and the previous row's label among the observation's columns."""

    needs_order = True
    adds_columns = True
    kind: Literal["leak"] = "leak"
    encoding: Literal["number", "one_hot"] = "number"

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        check_vectors(demonstrations, self.kind)
        labels = Symmetric().labels(demonstrations, rate, seed)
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


def _widened(space: "ObservationSpace", width: int) -> "ObservationSpace":
    """The space with `width` more numbers, and with the names and choices that it had."""
    from gymnasium import spaces

    from usn.spaces import ObservationSpace

    name = COLUMN
    while name in space.titles:
        name += "_"
    added = [name] if width == 1 else [f"{name}[{index}]" for index in range(width)]
    columns = (*space.row_names, *added) if space.has_names else None
    if isinstance(space.gym, spaces.Box):
        return ObservationSpace(ObservationSpace.of_array([space.size + width]).gym, columns)
    parts = spaces.Tuple([space.gym, ObservationSpace.of_array([width]).gym])
    return ObservationSpace(parts, columns, space.categories)
