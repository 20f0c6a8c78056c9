"""Labels: an inverse-dynamics classifier, a model of the labeller, and a chain over episodes."""
