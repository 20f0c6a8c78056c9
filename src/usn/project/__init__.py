"""A project folder: finding it, and reading its settings."""
