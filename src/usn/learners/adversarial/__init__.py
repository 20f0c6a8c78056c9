"""Online imitation: one loop for GAIL, RIL, RIL_CO and SAIL, with PPO as the generator."""
