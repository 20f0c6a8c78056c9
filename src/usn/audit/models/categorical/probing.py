"""Trying actions in a simulator, to learn which effect has which name. Rewards are discarded."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np

from usn.audit.models.categorical.encoders import Encoder, VectorEncoder
from usn.audit.models.categorical.examples import Examples
from usn.config.methods import MethodSettings, TrainingSettings
from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.environments.fit import fit_task
from usn.environments.rollouts import Actor, random_actor
from usn.errors import UsnError
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.policies.policy import Policy
from usn.runtime.seeds import episode_seeds, random_stream

ROUNDS = 4  # And as many copies of the task play in each.
# The clone reaches the demonstrator's states, and random actions show what the others do there.
EXPLORATION = 0.5
QUICK_FIT = MethodSettings(
    training=TrainingSettings(
        updates=200, batch_size=256, learning_rate=1e-2, early_stopping_below=0
    )
)


def fit_probe(environment: EnvironmentSettings, demonstrations: Demonstrations) -> Task:
    try:
        return fit_task(environment, demonstrations, "the recording")
    except UsnError as error:
        raise UsnError(f"{error} Probe the task that was recorded.") from error


def probe_effects(
    task: Task, steps: int, recorded: Examples, encoder: Encoder, seed: int
) -> Examples:
    """Exactly `steps` transitions: random ones first, then those of ever better clones.

    On images all are random, since a clone of each round's guesses would take minutes.
    """
    stream, n_actions = random_stream(seed, "audit", "probing"), task.n_actions
    seeds = iter(episode_seeds("probing", seed))
    at_random = random_actor(n_actions, stream)
    if not isinstance(encoder, VectorEncoder):
        return _play(task, at_random, steps, seeds, encoder)

    def near_the_demonstrator(clone: Policy, observations: np.ndarray) -> np.ndarray:
        explores = stream.random(len(observations)) < EXPLORATION
        cloned = clone.labels(encoder.states(observations))
        return np.where(explores, at_random(observations), cloned)

    first, *later = (len(share) for share in np.array_split(range(steps), min(ROUNDS, steps)))
    probed = _play(task, at_random, first, seeds, encoder)
    for budget in later:
        guesses = _train(probed.features, probed.actions, n_actions, seed).labels(recorded.features)
        clone = _train(recorded.features[:, : encoder.state_size], guesses, n_actions, seed)
        probed += _play(task, partial(near_the_demonstrator, clone), budget, seeds, encoder)
    return probed


def _train(features: np.ndarray, actions: np.ndarray, n_actions: int, seed: int) -> Policy:
    transitions, members = Transitions.of_states(features, n_actions), [Member(seed, actions)]
    stack = train_stack(transitions, members, QUICK_FIT, device="cpu", title="Probing")
    return stack.policies.member()


def _play(task: Task, actor: Actor, steps: int, seeds: Iterator[int], encoder: Encoder) -> Examples:
    """`Simulator.play` finishes its episodes, and so cannot keep to a budget of steps."""
    features, actions = [], []
    with ExitStack() as stack:
        envs = [stack.enter_context(task.make()) for _ in range(ROUNDS)]
        states = np.array([env.reset(seed=next(seeds))[0] for env in envs])
        for taken in range(0, steps, len(envs)):
            before = states[: steps - taken].copy()
            after = np.empty_like(before)
            for slot, action in enumerate(actor(before).tolist()):
                after[slot], _, terminated, truncated, _ = envs[slot].step(action)
                actions.append(action)
                has_ended = terminated or truncated
                states[slot] = envs[slot].reset(seed=next(seeds))[0] if has_ended else after[slot]
            features.append(encoder.transitions(before, after))
    return Examples.unordered(np.concatenate(features), np.array(actions))
