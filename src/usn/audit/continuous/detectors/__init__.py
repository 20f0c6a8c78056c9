"""A module for each kind of fault in continuous actions."""
