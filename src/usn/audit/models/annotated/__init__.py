"""Labels that are few, or that several annotators gave."""
