"""Corrupt the recorded labels. Only labels are stored; observations are never copied."""
