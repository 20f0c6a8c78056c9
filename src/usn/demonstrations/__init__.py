"""Getting demonstrations: importing other people's recordings, and reading and writing our own."""

from usn.data.parquet import read_demonstrations, write_demonstrations
from usn.data.value import Demonstrations
from usn.demonstrations.importing import import_demonstrations

__all__ = ["Demonstrations", "import_demonstrations", "read_demonstrations", "write_demonstrations"]
