"""One factory for every task, and rollouts that step many episodes side by side."""
