"""From an audit's folder and a person's decisions to a repaired copy. Start at `applying`."""
