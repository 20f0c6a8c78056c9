"""A scripted expert for `usn/FetchPickAndPlace-v0`. Lengths are in metres."""

from collections.abc import Mapping

import numpy as np

OPEN, CLOSE = 1.0, -1.0
# An action of 1 asks for 5 cm, so this asks for half of the remaining way at each step.
GAIN = 10.0
HOVER_HEIGHT = 0.06
WITHIN_GRASP = 0.02
# The block is 5 cm wide, and the open fingers 10 cm apart.
CLOSED_WIDTH = 0.055


def pick_and_place(
    observation: Mapping[str, np.ndarray], rng: np.random.Generator, wobble: float = 0.1
) -> np.ndarray:
    """Come down on the block with the gripper open, close it, and carry the block to the goal.

    It keeps no phase, so a clone sees all that it goes by.

    Args:
        wobble: the standard deviation of the noise in each step's motion. The noise is played as
            well as recorded, so the labels are right, and they show how to recover from a slip.
    """
    to_block, fingers = observation["observation"][6:9], observation["observation"][9:11]
    if np.linalg.norm(to_block) > WITHIN_GRASP:
        # It descends as it lines up, so that a finger does not land on the block.
        height = min(HOVER_HEIGHT, float(np.linalg.norm(to_block[:2])))
        way, gripper = to_block + np.array([0, 0, height]), OPEN
    elif fingers.sum() > CLOSED_WIDTH:
        way, gripper = to_block, CLOSE
    else:
        way, gripper = observation["desired_goal"] - observation["achieved_goal"], CLOSE
    motion = np.clip(GAIN * way + rng.normal(0, wobble, 3), -1, 1)
    return np.append(motion, gripper)
