"""Measure the loss and calibration errors of clean-label clones against the noise rate."""
