"""Getting demonstrations: importing other people's recordings, and reading and writing our own."""

from usn.data.annotations import Annotations
from usn.data.parquet import read_demonstrations, write_demonstrations
from usn.data.value import Demonstrations
from usn.demonstrations.faulty_videos import add_video_faults
from usn.demonstrations.importing import import_demonstrations

__all__ = [
    "Annotations",
    "Demonstrations",
    "add_video_faults",
    "import_demonstrations",
    "read_demonstrations",
    "write_demonstrations",
]
