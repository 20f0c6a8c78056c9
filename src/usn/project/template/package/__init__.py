"""This project's own code."""
