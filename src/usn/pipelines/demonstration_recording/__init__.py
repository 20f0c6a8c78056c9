"""Record each expert, or import the recordings that the user supplies."""
