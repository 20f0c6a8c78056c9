"""Train an expert for each task, or take the one that the user supplies."""
