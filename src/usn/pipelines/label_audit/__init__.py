"""Find and repair the wrong labels in the recordings of each task."""
