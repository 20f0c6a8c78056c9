"""A module for each kind of fault: what shows it, and how it is put into words."""
