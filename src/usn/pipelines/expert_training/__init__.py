"""Train an expert for each task, or take the network or script that the user supplies."""
