"""Other people's recordings, turned into `Demonstrations`.

A reader (`formats` picks it) offers a file's fields by name; `names` gives them roles; `actions`,
`episodes` and `observations` interpret them, the same way for every format.
"""

from usn.formats.importer import Imported, import_demonstrations

__all__ = ["Imported", "import_demonstrations"]
