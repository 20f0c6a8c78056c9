"""Training experts with stable-baselines3 and d3rlpy, and loading those that users supply."""
