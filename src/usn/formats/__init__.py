"""Other people's layouts. Each has one home, a `Format`, which reads it and writes a changed copy.

`opening` picks the format of a path. It offers its fields by name, as a `Source`, and `interpret`
turns those into demonstrations, in the same way for every layout. These names are for a format of
your own; see docs/own-format.md.
"""

from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit, Unwritable
from usn.formats.memory import edited_frame, read_frame
from usn.formats.source import Source

__all__ = ["Copy", "Edit", "Format", "Source", "Unwritable", "edited_frame", "read_frame"]
