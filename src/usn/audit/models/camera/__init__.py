"""Cameras: coarse motion in a video, and a regression of the joints' speeds on it."""
