"""Kedro wiring, a package for each stage. Nodes are thin, and import the library when they run."""
