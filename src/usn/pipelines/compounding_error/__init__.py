"""The examples in which a clone's cost grows with the square of the horizon."""
