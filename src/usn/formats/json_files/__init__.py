"""JSON. `layout` finds the records in a file, and `splicing` changes them in its text."""
