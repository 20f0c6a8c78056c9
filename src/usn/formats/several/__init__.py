"""Several files as one source: end to end, or side by side if each holds other fields."""
