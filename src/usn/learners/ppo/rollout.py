"""Playing a stack's policies for some steps, and estimating the advantage of each action."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from usn.environments.lockstep import Lockstep
from usn.learners.ppo.actor_critic import ActorCritic


@dataclass(frozen=True, eq=False)
class Rollout:
    """T steps of E environments for each member. A member's N = T x E rows are in time order.

    Attributes:
        states, samples: (members, N, ...).
        rewards, ended: (members, N).
        stops: (members, N) where play stopped though the episode would have gone on, at a time
            limit or at the rollout's end.
        stop_states: (members, S, ...) the state after each of a member's stops, and then padding.
    """

    states: np.ndarray
    samples: np.ndarray
    rewards: np.ndarray
    ended: np.ndarray
    stops: np.ndarray
    stop_states: np.ndarray
    n_envs: int

    def advantages(
        self, values: np.ndarray, stop_values: np.ndarray, gamma: float, gae_lambda: float
    ) -> np.ndarray:
        """(members, N) generalised advantage estimates, from (members, N) and (members, S)."""
        following = np.where(self.ended, 0, np.roll(values, -self.n_envs, axis=1))
        for own, stops, at_stops in zip(following, self.stops, stop_values, strict=True):
            own[stops] = at_stops[: stops.sum()]
        by_step = len(values), -1, self.n_envs
        advantages = (self.rewards + gamma * following - values).reshape(by_step)
        decays = (gamma * gae_lambda * ~self.ended).reshape(by_step)
        for step in reversed(range(advantages.shape[1] - 1)):
            advantages[:, step] += decays[:, step] * advantages[:, step + 1]
        return advantages.reshape(values.shape)


@torch.no_grad()
def play(
    network: ActorCritic,
    environments: Lockstep,
    n_steps: int,
    streams: Sequence[np.random.Generator],
) -> Rollout:
    (members, n_envs), now = environments.shape, environments.states
    distribution, head = network.distribution, network.actor.head
    noise = distribution.noise(streams, n_steps, head.bias.shape[1], n_envs)
    states = np.empty((members, n_steps, *now.shape[1:]), now.dtype)
    samples, steps, after_stops = [], [], {}
    for step in range(n_steps):
        states[:, step] = now
        outputs = network.outputs(network.inputs(torch.from_numpy(now).to(head.bias.device)))
        samples.append(distribution.sample(outputs.numpy(force=True), noise[:, step]))
        steps.append(environments.step(distribution.labels(samples[-1], head)))
        for place, state in steps[-1].cut_off.items():
            after_stops[place // n_envs, step * n_envs + place % n_envs] = state
    for member, env in np.argwhere(~steps[-1].ended).tolist():
        after_stops[member, (n_steps - 1) * n_envs + env] = now[member, env]

    stops = np.zeros((members, n_steps * n_envs), bool)
    for member, row in after_stops:
        stops[member, row] = True
    slots = stops.cumsum(axis=1) - 1
    stop_states = np.zeros((members, max(slots.max() + 1, 1), *now.shape[2:]), now.dtype)
    for (member, row), state in after_stops.items():
        stop_states[member, slots[member, row]] = state
    return Rollout(
        states.reshape(members, -1, *now.shape[2:]),
        np.concatenate(samples, axis=1),
        np.concatenate([step.rewards for step in steps], axis=1),
        np.concatenate([step.ended for step in steps], axis=1),
        stops,
        stop_states,
        n_envs,
    )
