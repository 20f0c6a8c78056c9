"""A task's expert as the stages use it, whether it is a stored network or the user's code."""

from typing import Any, TypeAlias

import numpy as np

from usn.config.registry import PluginSettings
from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.environments.fit import fit_task
from usn.environments.rollouts import Actor, EpisodicActor
from usn.experts.scripted import ScriptedExpert
from usn.policies.policy import Policy, PolicyStack
from usn.runtime.seeds import random_stream

# Code is never stored, so a node is given the settings that name it.
ExpertSource: TypeAlias = PolicyStack | PluginSettings
Expert: TypeAlias = Policy | ScriptedExpert


def open_expert(source: ExpertSource, task: Task) -> Expert:
    return ScriptedExpert(source, task) if isinstance(source, PluginSettings) else source.member()


def actor_of(expert: Expert) -> Actor | EpisodicActor:
    return expert if isinstance(expert, ScriptedExpert) else expert.labels


def label_recording(expert: Expert, played: Demonstrations, seed: int) -> np.ndarray:
    """What the expert would have done at each row of someone else's episodes."""
    if not isinstance(expert, ScriptedExpert):
        return expert.labels(played.states)
    # Other episodes get other draws, as the rounds of DAgger share a seed.
    stream = random_stream(seed, "labelling", played.observations_digest())
    act = expert.begin(stream.integers(2**63, size=played.n_episodes).tolist())
    states, episodes = played.states, played.episodes
    pieces = map(slice, played.first_rows, played.last_rows + 1)
    return np.concatenate([act(np.asarray(states[rows]), episodes[rows]) for rows in pieces])


def task_of_expert(source: ExpertSource, environment: EnvironmentSettings) -> Task:
    if isinstance(source, PluginSettings):
        return Task.of(environment)
    if source.description.observation_space.is_ram:
        environment = environment.from_ram()
    return fit_task(environment, source.description, "the expert")


def origin_of(source: ExpertSource) -> dict[str, Any]:
    """What a recording notes of its expert. Nothing is ever imported on its word."""
    if isinstance(source, PluginSettings):
        return {"scripted": source.model_dump(mode="json")}
    return {key: own for key, own in source.description.provenance.items() if key != "history"}
