"""Training experts by PPO or by d3rlpy's DQN, and loading those that users supply."""
