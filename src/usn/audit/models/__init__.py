"""Action models: what the states say of each action, for labels and for continuous channels."""
