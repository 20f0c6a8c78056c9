"""A copy of someone's recordings in their own layout, with other actions or fewer steps.

`recordings` reads the source and turns new labels into an `Edit`. `layouts` hands each file's
share of it to the module for that layout, and `copying` reads the result back before it keeps it.
"""
