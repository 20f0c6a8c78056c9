"""A copy in the making, which knows what is to become of each file of its source."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from reflink_copy import reflink

from usn.formats.files import files_under, is_video


def common_folder(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([path.parent for path in paths]))


class Copy:
    """Every path that it takes is a file or folder of the source, which it only reads.

    A file that the format says nothing of is copied as it is, unless it could follow rows that
    the copy lacks. Then no copy is written.

    Attributes:
        name: what the copy will be called.
        pending: the files that are still to be copied, and where to.
        unknown: those of them that the format has said nothing of.
        caches: those that were left out as caches.
    """

    def __init__(self, paths: Sequence[Path], stage: Path, name: str, links_videos: bool) -> None:
        self._paths, self._root = paths, common_folder(paths)
        self._stage, self._links_videos = stage, links_videos
        self.pending = {file: self.place(file) for path in paths for file in files_under(path)}
        self.name, self.unknown, self.caches = name, set(self.pending), list[Path]()

    def place(self, path: Path) -> Path:
        """Where its counterpart is, if that has the same name."""
        return self._stage / path.relative_to(self._root)

    def holds(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._paths))

    def target(self, file: Path) -> Path:
        """Where to write a new version of the file."""
        self.unknown.discard(file)
        (target := self.pending.pop(file, None) or self.place(file)).parent.mkdir(
            parents=True, exist_ok=True
        )
        return target

    def clone(self, path: Path) -> Path:
        """An exact copy of it, to be changed in place."""
        place = self.pending.get(path) or self.place(path)
        for file in files_under(path):
            self._copy(file, self.target(file))
        return place

    def keep(self, *paths: Path) -> None:
        """They are right as they are."""
        self.unknown.difference_update(file for path in paths for file in files_under(path))

    def rename(self, path: Path, name: Path) -> None:
        """In the copy it is to stand where `name` would in the source."""
        for file in files_under(path):
            if file in self.pending:
                self.pending[file] = self.place(name / file.relative_to(path))

    def leave_out(self, *paths: Path) -> list[Path]:
        files = [file for path in paths for file in files_under(path) if file in self.pending]
        for file in files:
            self.unknown.discard(file)
            self.pending.pop(file, None)
        return files

    def leave_out_caches(self, *paths: Path) -> None:
        """Other programs made them from the data, would trust them, and can make them again."""
        self.caches += self.leave_out(*paths)

    def _copy(self, file: Path, target: Path) -> None:
        """A reflink takes no space, and unlike a hard link it is a file of its own."""
        try:
            if self._links_videos and is_video(file):
                os.link(file.resolve(), target)
            else:
                reflink(file.resolve(), target)
                target.chmod(target.stat().st_mode | 0o200)
        except OSError:  # Another disk, or a file system that has no such links.
            shutil.copyfile(file, target)
