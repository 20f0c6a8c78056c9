"""Where a long job keeps its state, so that a stop costs only the work since the last save."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import sha256
from time import monotonic
from typing import Any

import fsspec

from usn.runtime.files import atomic_write
from usn.runtime.progress import console


@dataclass
class Checkpoint:
    """One job's saved state: tensors and plain values in nested containers.

    With no `path`, nothing is ever due and nothing is found.
    """

    path: str | None = None
    filesystem: fsspec.AbstractFileSystem = field(default_factory=lambda: fsspec.filesystem("file"))
    interval_seconds: float = 30.0
    _saved_at: float = field(default_factory=monotonic, init=False)

    def is_due(self) -> bool:
        return self.path is not None and monotonic() - self._saved_at >= self.interval_seconds

    def save(self, state: dict[str, Any]) -> None:
        import torch

        assert self.path is not None
        # In memory first: torch would report a full disk as an error of its own zip writer.
        torch.save(state, content := io.BytesIO())
        with atomic_write(self.path, self.filesystem) as file:
            # torch does not check what it loads, so a digest goes first.
            file.write(sha256(content.getbuffer()).digest())
            file.write(content.getbuffer())
        self._saved_at = monotonic()

    def load(self) -> dict[str, Any] | None:
        """The saved state, or None if there is none or it is damaged."""
        if self.path is None or not self.filesystem.exists(self.path):
            return None
        import torch

        with self.filesystem.open(self.path, "rb") as file:
            digest, content = file.read(sha256().digest_size), file.read()
        if sha256(content).digest() != digest:
            console.print(f"{self.path} is damaged, so its node starts over.", style="yellow")
            return None
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)

    def discard(self) -> None:
        if self.path is not None:
            with suppress(FileNotFoundError):
                self.filesystem.rm_file(self.path)


_current: ContextVar[Checkpoint] = ContextVar("checkpoint")


def current_checkpoint() -> Checkpoint:
    """The checkpoint that the runner lent to this job, or one that keeps nothing."""
    return _current.get(Checkpoint())


@contextmanager
def lend_checkpoint(checkpoint: Checkpoint) -> Iterator[None]:
    token = _current.set(checkpoint)
    try:
        yield
    finally:
        _current.reset(token)
