"""Recording an actor's episodes as demonstrations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.environments.rollouts import Actor, Episode, EpisodicActor, Simulator
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import episode_seeds


def record(
    actor: Actor | EpisodicActor,
    environment: EnvironmentSettings | Task,
    recording: RecordingSettings,
    seeds: Sequence[int] | None = None,
) -> Demonstrations:
    """Record whole episodes, or an exact number of steps by truncating the last episode.

    `seeds` start the episodes, in place of those that the recording's seed gives.
    """
    by_steps = recording.episodes is None
    seeds = (seeds or episode_seeds("recording", recording.seed))[: recording.episodes]
    remaining = recording.episodes or recording.steps
    episodes, observations = [], []
    with (
        Simulator(environment, len(seeds)) as simulator,
        progress_bar(f"Recording {simulator.task.id}", remaining) as advance,
    ):
        for played in simulator.play(actor, seeds):
            episode = played.first(remaining) if by_steps else played
            observations.append(np.array(episode.observations))
            episodes.append(replace(episode, observations=[]))
            gained = len(episode) if by_steps else 1
            advance(gained)
            remaining -= gained
            if remaining == 0:
                break
    demonstrations = _join(episodes, observations, simulator.task)
    return replace(demonstrations, provenance={"recording": recording.model_dump()})


def _join(
    episodes: Sequence[Episode], observations: list[np.ndarray], task: Task
) -> Demonstrations:
    """Empties `observations` as it goes, so that a long recording of frames is held once."""
    lengths = [len(episode) for episode in episodes]
    ends, finals = np.cumsum(lengths), {i: own[-1].copy() for i, own in enumerate(observations)}
    joined = np.empty((ends[-1], *finals[0].shape), finals[0].dtype)
    for end, length in zip(ends[::-1], lengths[::-1], strict=True):
        joined[end - length : end] = observations.pop()[:-1]
    terminated, truncated = np.zeros((2, len(joined)), dtype=bool)
    terminated[ends - 1] = [episode.terminated for episode in episodes]
    truncated[ends - 1] = [episode.truncated for episode in episodes]
    return Demonstrations(
        observations=joined,
        actions=np.concatenate([e.actions for e in episodes], dtype=task.action_space.label_dtype),
        episodes=np.repeat(np.arange(len(episodes)), lengths),
        terminated=terminated,
        truncated=truncated,
        n_actions=task.n_actions,
        rewards=np.concatenate([episode.rewards for episode in episodes]),
        final_observations=finals,
        **vars(task),
    )
