"""d3rlpy transitions from episodes that hold each frame once."""

from dataclasses import replace

import numpy as np
from d3rlpy.dataset import (
    BasicTransitionPicker,
    BasicWriterPreprocess,
    EpisodeBase,
    LastFrameWriterPreprocess,
    MultiStepTransitionPicker,
    Transition,
    TransitionPickerProtocol,
)

from usn.spaces import ObservationSpace


def frame_storage(
    space: ObservationSpace, n_steps: int = 1, gamma: float = 1.0
) -> tuple[TransitionPickerProtocol, BasicWriterPreprocess]:
    """How a buffer reads states of this space, and how it writes them."""
    if space.stacks_frames:
        return StackingPicker(space.input_shape[0], n_steps, gamma), LastFrameWriterPreprocess()
    picker = MultiStepTransitionPicker(n_steps, gamma) if n_steps > 1 else BasicTransitionPicker()
    return picker, BasicWriterPreprocess()


class StackingPicker(MultiStepTransitionPicker):
    """Stacks (T, 1, H, W) frames as usn does. d3rlpy's own pads with black and has no n steps."""

    def __init__(self, depth: int, n_steps: int = 1, gamma: float = 1.0) -> None:
        super().__init__(n_steps, gamma)
        self._ages = np.arange(depth)[::-1]

    def __call__(self, episode: EpisodeBase, index: int) -> Transition:
        transition, frames = super().__call__(episode, index), np.asarray(episode.observations)
        # A terminal step has no next state, and d3rlpy ignores what stands in for it.
        state, following = (
            frames[np.clip(step - self._ages, 0, len(frames) - 1), 0]
            for step in (index, index + transition.interval)
        )
        return replace(transition, observation=state, next_observation=following)
