"""The `Demonstrations` value, its Parquet format, and importers for other layouts."""

from usn.demonstrations.importing import import_demonstrations
from usn.demonstrations.parquet import read_demonstrations, write_demonstrations
from usn.demonstrations.value import Demonstrations

__all__ = ["Demonstrations", "import_demonstrations", "read_demonstrations", "write_demonstrations"]
