"""The audit of continuous actions. A regression says which action the states imply, and each
detector tries a fix that would close the gap. Start at `judging`; docs/robots.md explains it.
"""
