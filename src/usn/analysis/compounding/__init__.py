"""How a clone's small errors grow: in the lecture's examples, and in any study's policies."""
