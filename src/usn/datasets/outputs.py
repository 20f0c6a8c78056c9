"""The kinds of output that pipelines save. Each imports its format only when it is used."""

import io
import json
from base64 import b64encode
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, cast

from kedro_datasets._typing import HTMLPreview, ImagePreview, JSONPreview, TablePreview

from usn.config.methods import MethodSettings
from usn.datasets.atomic import AtomicDataset
from usn.errors import UsnError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from usn.data.value import Demonstrations
    from usn.policies.policy import PolicyStack

PREVIEW_ROWS = 30
FIGURE_FORMATS = ("png", "pdf", "svg")
PNG_SIGNATURE = b"\x89PNG"
# Kept beside a vector figure, for the report, previews and notebooks.
PNG_COPY = "preview.png"


def preview_table(table: "pd.DataFrame") -> TablePreview:
    def shorten(cell: object) -> object:
        if getattr(cell, "ndim", 0) == 0:
            return cell
        import numpy as np

        return np.array2string(np.asarray(cell), precision=2, threshold=8, suppress_small=True)

    head = table.head(PREVIEW_ROWS).map(shorten)
    return json.loads(head.to_json(orient="split", double_precision=3))


class TableDataset(AtomicDataset["pd.DataFrame"]):
    """A data frame, as CSV or Parquet according to the file's suffix."""

    def encode(self, data: "pd.DataFrame") -> dict[str, bytes]:
        if self.file_name.endswith(".csv"):
            return {self.file_name: data.to_csv(index=False).encode()}
        return {self.file_name: data.to_parquet(index=False, compression="zstd")}

    def decode(self, files: dict[str, bytes]) -> "pd.DataFrame":
        import pandas as pd

        content = io.BytesIO(files[self.file_name])
        if self.file_name.endswith(".csv"):
            # A task or method may be called "None" or "NA".
            return pd.read_csv(content, keep_default_na=False, na_values=[""])
        return pd.read_parquet(content)

    def check_whole(self, content: bytes) -> None:
        if self.file_name.endswith(".csv") and (b"\0" in content or not content.endswith(b"\n")):
            raise ValueError("one of its rows is incomplete")

    def preview(self) -> TablePreview:
        return preview_table(self.load())


class DemonstrationsDataset(AtomicDataset["Demonstrations"]):
    def encode(self, data: "Demonstrations") -> dict[str, bytes]:
        from usn.data.parquet import write_demonstrations

        buffer = io.BytesIO()
        write_demonstrations(data, buffer)
        return {self.file_name: buffer.getvalue()}

    def decode(self, files: dict[str, bytes]) -> "Demonstrations":
        from usn.data.parquet import read_demonstrations

        return read_demonstrations(io.BytesIO(files[self.file_name]))

    def preview(self) -> TablePreview:
        import pyarrow.parquet as pq

        first_rows = next(pq.ParquetFile(io.BytesIO(self.read())).iter_batches(PREVIEW_ROWS))
        return preview_table(first_rows.to_pandas())


class PoliciesDataset(AtomicDataset["PolicyStack"]):
    """A stack of policies. The path ends in policy.json; `usn.load_policy` opens any version."""

    side_files = ("weights.safetensors",)

    def encode(self, data: "PolicyStack") -> dict[str, bytes]:
        from usn.policies.saving import encode_policies

        return encode_policies(data)

    def decode(self, files: dict[str, bytes]) -> "PolicyStack":
        from usn.policies.saving import decode_policies

        return decode_policies(files.__getitem__)

    def preview(self) -> JSONPreview:
        return JSONPreview(self.read().decode())


class FigureDataset(AtomicDataset["Figure | bytes"]):
    """A Matplotlib figure, drawn as PNG, PDF or SVG according to the suffix. It loads as a PNG.

    Bytes are saved as they are.
    """

    @property
    def format(self) -> str:
        return PurePosixPath(self.file_name).suffix.lower().removeprefix(".")

    def check_writable(self) -> None:
        if self.format not in FIGURE_FORMATS:
            raise UsnError(
                f"cannot tell in which format to draw {self.file_name}. "
                "In the catalog, end its filepath in .png, .pdf or .svg."
            )
        super().check_writable()

    def encode(self, data: "Figure | bytes") -> dict[str, bytes]:
        if isinstance(data, bytes):
            if self.format != "png" and data.startswith(PNG_SIGNATURE):
                raise UsnError(
                    f"{self.file_name} was given a PNG. Have its node return the Matplotlib "
                    "figure, or end its filepath in .png."
                )
            return {self.file_name: data}
        from usn.analysis.drawing import render

        copy = {} if self.format == "png" else {PNG_COPY: render(data, "png")}
        return copy | {self.file_name: render(data, self.format)}

    def decode(self, files: dict[str, bytes]) -> bytes:
        return files.get(PNG_COPY, files[self.file_name])

    def check_whole(self, content: bytes) -> None:
        from PIL import Image

        if PNG_SIGNATURE.startswith(content[:4]):
            try:
                Image.open(io.BytesIO(content)).verify()
            except SyntaxError as error:
                raise ValueError(error.msg) from error

    def preview(self) -> ImagePreview:
        return ImagePreview(b64encode(cast(bytes, self.load())).decode())


class MethodDataset(AtomicDataset[MethodSettings]):
    """A method's settings, as JSON."""

    def encode(self, data: MethodSettings) -> dict[str, bytes]:
        return {self.file_name: data.model_dump_json(indent=2).encode()}

    def decode(self, files: dict[str, bytes]) -> MethodSettings:
        return MethodSettings.model_validate(json.loads(files[self.file_name]))

    def preview(self) -> JSONPreview:
        return JSONPreview(self.read().decode())


class PageDataset(AtomicDataset[str]):
    """An HTML page, or other text."""

    def encode(self, data: str) -> dict[str, bytes]:
        return {self.file_name: data.encode()}

    def decode(self, files: dict[str, bytes]) -> str:
        return files[self.file_name].decode()

    def check_whole(self, content: bytes) -> None:
        if b"\0" in content or content.count(b"<html") > content.count(b"</html>"):
            raise ValueError("the page is incomplete")

    def preview(self) -> HTMLPreview:
        return HTMLPreview(self.load())
