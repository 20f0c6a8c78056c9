"""One factory for every task, and rollouts that step many episodes side by side.

Importing this package registers usn's own tasks with Gymnasium.
"""

import gymnasium as gym

gym.register(
    "usn/EndlessCartPole-v0", "usn.environments.cartpole:EndlessCartPole", max_episode_steps=500
)
gym.register(
    "usn/FetchPickAndPlace-v0", "usn.environments.fetch:FetchPickAndPlace", max_episode_steps=50
)
for _name in ("usn/Tagging-v0", "usn/KaariainenChain-v0", "usn/ThreeStates-v0"):
    gym.register(_name, "usn.environments.compounding:make_example", kwargs={"name": _name})
