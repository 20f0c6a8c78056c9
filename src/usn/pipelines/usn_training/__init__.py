"""Train each method on the noisy labels, repairing them first where the method says so."""
