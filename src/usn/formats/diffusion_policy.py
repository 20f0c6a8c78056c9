"""Diffusion Policy's folder from a real robot: a Zarr store, and in `videos/i/` episode i's."""

from pathlib import Path

import numpy as np

from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.files import files_under, is_video
from usn.formats.source import Source
from usn.formats.videos import Cut, cut_videos
from usn.formats.zarr_stores import Zarr
from usn.video.footage import Clip, Footage

VIDEOS = "videos"


class DiffusionPolicyFolder(Format):
    @classmethod
    def matches(cls, path: Path) -> bool:
        stores = [own for own in path.glob("*.zarr") if Zarr.matches(own)]
        return len(stores) == 1 and (stores[0].stem == "replay_buffer" or (path / VIDEOS).is_dir())

    @classmethod
    def footage(cls, path: Path) -> Footage | None:
        names = sorted({video.name for video in filter(is_video, path.glob(f"{VIDEOS}/*/*"))})

        def clips(episode: int) -> dict[str, Clip]:
            return {Path(name).stem: Clip(path / VIDEOS / str(episode) / name) for name in names}

        return Footage(clips, list(clips(0)), False)

    def read(self) -> Source:
        self.store = Zarr(next(filter(Zarr.matches, self.path.glob("*.zarr"))), self.reading)
        return self.store.source

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        return self.store.files_by_row(title, n_rows)

    def write(self, edit: Edit, copy: Copy) -> None:
        self.store.write(edit, copy)
        if edit.delays or not edit.is_empty:
            copy.leave_out_caches(*self.path.glob("*.zarr.zip*"))
        if edit.lengths is None:
            return
        cuts, n_kept = [], 0
        for number, part in enumerate(edit.parts(edit.lengths)):
            folder, steps = self.path / VIDEOS / str(number), np.flatnonzero(part.kept)
            if edit.drops and not len(steps):
                copy.leave_out(folder)
                continue
            copy.rename(folder, folder.with_name(str(n_kept)))
            n_kept += 1
            for file in files_under(folder):
                if is_video(file) and ((delay := edit.delay(number, file.stem)) or part.drops):
                    rows = range(steps[0], steps[-1] + 1)
                    cuts.append(Cut(file, rows, len(part.kept), self._rate(), delay=delay))
                elif not part.drops:
                    copy.keep(file)
        if n_kept < len(edit.lengths):
            edit.note("Renumbered the episodes from 0, and their videos with them.")
        cut_videos(cuts, edit, copy)

    def _rate(self) -> float:
        """Its loader takes a frame for each row, at the rate that the clock shows."""
        if "timestamp" in self.source.fields:
            return 1 / float(np.median(np.diff(np.ravel(self.source.fields["timestamp"]()))))
        return self.source.fps or np.nan
