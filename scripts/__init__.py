"""Tools for maintainers: they turn docs/results/ into the tables and figures of the docs."""
