"""Continuous actions: a robust regression of each channel on how the states move around it."""
