"""Demonstrations to and from d3rlpy's replay buffer, row for row."""

import numpy as np
from d3rlpy.constants import ActionSpace
from d3rlpy.dataset import Episode, InfiniteBuffer, ReplayBuffer

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.experts.frame_picker import frame_storage


def to_replay_buffer(demonstrations: Demonstrations, reward: float | None = None) -> ReplayBuffer:
    """A buffer with the recorded rewards, or with the constant `reward` on every step.

    d3rlpy has no place for final observations, and never samples a truncated episode's last step.
    """
    demonstrations.action_space.require_discrete("usn's bridge to d3rlpy")
    demonstrations.require_labels("d3rlpy")
    rewards = demonstrations.rewards if reward is None else np.full(len(demonstrations), reward)
    if rewards is None or np.isnan(rewards).any():
        raise UsnError("d3rlpy needs a reward on every step, and some have none. Pass reward=0.0.")
    space = demonstrations.observation_space
    observations = space.unstacked(demonstrations.observations)
    episodes = [
        Episode(
            observations=observations[first : last + 1],
            actions=demonstrations.actions[first : last + 1, None],
            rewards=rewards[first : last + 1, None].astype(np.float32),
            terminated=bool(demonstrations.terminated[last]),
        )
        for first, last in zip(demonstrations.first_rows, demonstrations.last_rows, strict=True)
    ]
    # Given outright: d3rlpy would guess the count from the largest action that occurs.
    return ReplayBuffer(
        InfiniteBuffer(),
        transition_picker=frame_storage(space)[0],
        episodes=episodes,
        action_space=ActionSpace.DISCRETE,
        action_size=demonstrations.n_actions,
    )


def from_replay_buffer(buffer: ReplayBuffer, n_actions: int | None = None) -> Demonstrations:
    """Every row of the buffer. Pass `n_actions` if its highest action may never occur."""
    episodes = buffer.episodes
    if buffer.dataset_info.action_space != ActionSpace.DISCRETE:
        raise UsnError("the buffer has continuous actions, and usn's bridge needs discrete ones.")
    if not episodes or not isinstance(episodes[0].observations, np.ndarray):
        raise UsnError("the buffer must hold episodes whose observations are single arrays.")
    lengths = [episode.size() for episode in episodes]
    episode_of_row = np.repeat(np.arange(len(episodes)), lengths)
    is_last = np.diff(episode_of_row, append=-1) != 0
    terminated = is_last & np.repeat([bool(episode.terminated) for episode in episodes], lengths)
    return Demonstrations(
        observations=np.concatenate([episode.observations for episode in episodes]),
        actions=np.concatenate([episode.actions for episode in episodes]).ravel().astype(np.int64),
        episodes=episode_of_row,
        terminated=terminated,
        truncated=is_last & ~terminated,
        n_actions=n_actions or buffer.dataset_info.action_size,
        rewards=np.concatenate([episode.rewards for episode in episodes]).ravel().astype(float),
        provenance={"source": "a d3rlpy replay buffer"},
    )
