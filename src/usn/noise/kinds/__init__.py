"""The built-in kinds: a class each, with its keys. `usn.noise.registry` lists them."""
