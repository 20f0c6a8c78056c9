"""How the names of a study's datasets and nodes are put together."""

SEPARATOR = "__"


def named(*parts: str) -> str:
    """The name of a dataset or node. The catalog's patterns split it at the same separator."""
    return SEPARATOR.join(parts)
