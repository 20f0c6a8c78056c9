from typing import TYPE_CHECKING

from usn.runtime.progress import console

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def import_recordings(recordings: "Demonstrations") -> "Demonstrations":
    """Say what was understood, and keep a versioned copy in our format."""
    for note in recordings.provenance.get("notes", ()):
        console.print(note)
    return recordings
