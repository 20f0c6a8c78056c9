"""Other people's recordings, turned into `Demonstrations`.

Each outside layout has a reader, which `formats` picks, and which offers the source's fields by
name. `names` gives them roles. `actions`, `episodes` and `observations` interpret them, the same
way for every layout, and `task` fits the result to an environment.
"""

from usn.formats.importer import Imported, import_demonstrations

__all__ = ["Imported", "import_demonstrations"]
