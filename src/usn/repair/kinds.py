"""The kinds of fault whose fix follows from their own row, as does that of a camera's lag."""

IDLE, MISSING, DUPLICATE = "idle", "missing", "duplicate"
# What the record of changes calls a blank action that a `missing` fault fills in.
INFERRED = "inferred"
