"""The faults of continuous actions. Each touches a share of the episodes."""
