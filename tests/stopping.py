"""A checkpoint that stops its job, as a kill would."""

from usn.runtime.checkpoints import Checkpoint


class StoppedError(Exception):
    pass


class StopsAfterSaving(Checkpoint):
    def save(self, state):
        super().save(state)
        raise StoppedError
