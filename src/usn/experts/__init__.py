"""Training experts by PPO or by d3rlpy's DQN, and playing those that users supply or script."""
