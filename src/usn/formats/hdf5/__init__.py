"""HDF5. `layout` finds the episodes, `editing` changes a copy, and `robomimic` is for robots."""
