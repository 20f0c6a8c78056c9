"""The frames of Atari games that were played from the console's RAM."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations
from usn.environments.atari import AtariRam
from usn.environments.factory import Task
from usn.runtime.progress import progress_bar


def film(
    played: Demonstrations, seeds: Sequence[int], environment: EnvironmentSettings
) -> Demonstrations:
    """Play the recorded actions again. A seed fixes the sticky ones, so each game repeats."""
    task = Task.of(environment)
    frames = np.empty((len(played), *task.observation_space.stored_shape), np.uint8)
    finals = {}
    with (
        Task.of(environment.from_ram()).make() as env,
        progress_bar(f"Filming {task.id}", len(played)) as advance,
    ):
        game = env.unwrapped
        assert isinstance(game, AtariRam)
        game.is_filmed = True
        for episode, (first, last) in enumerate(
            zip(played.first_rows, played.last_rows, strict=True)
        ):
            game.reset(seed=seeds[episode])
            for row in range(first, last + 1):
                frames[row] = game.frame()
                state = game.step(played.actions[row])[0]
            assert np.array_equal(state, played.final_observations[episode])
            finals[episode] = game.frame()
            advance(last + 1 - first)
    return replace(played, observations=frames, final_observations=finals, **vars(task))
