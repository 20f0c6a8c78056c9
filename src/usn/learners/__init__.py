"""Learners train a stack of policy networks on recordings, or go on from there in a simulator.

A learner of one's own is a subclass of `Cloning` with another `loss(batch)`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"batches": ["Batch"], "cloning": ["Cloning"]}
)
