"""The kinds of output that pipelines save. Each imports its format only when it is used."""

import io
import json
from base64 import b64encode
from typing import TYPE_CHECKING

from kedro_datasets._typing import HTMLPreview, ImagePreview, JSONPreview, TablePreview

from usn.datasets.atomic import AtomicDataset

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations
    from usn.policies.policy import PolicyStack

PREVIEW_ROWS = 30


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

    def load(self) -> "pd.DataFrame":
        import pandas as pd

        content = io.BytesIO(self.read())
        if self.file_name.endswith(".csv"):
            # A task or method may be called "None" or "NA".
            return pd.read_csv(content, keep_default_na=False, na_values=[""])
        return pd.read_parquet(content)

    def preview(self) -> TablePreview:
        return preview_table(self.load())


class DemonstrationsDataset(AtomicDataset["Demonstrations"]):
    def encode(self, data: "Demonstrations") -> dict[str, bytes]:
        from usn.demonstrations.parquet import write_demonstrations

        buffer = io.BytesIO()
        write_demonstrations(data, buffer)
        return {self.file_name: buffer.getvalue()}

    def load(self) -> "Demonstrations":
        from usn.demonstrations.parquet import read_demonstrations

        return read_demonstrations(io.BytesIO(self.read()))

    def preview(self) -> TablePreview:
        import pyarrow.parquet as pq

        first_rows = next(pq.ParquetFile(io.BytesIO(self.read())).iter_batches(PREVIEW_ROWS))
        return preview_table(first_rows.to_pandas())


class PoliciesDataset(AtomicDataset["PolicyStack"]):
    """A stack of policies. The path ends in policy.json; `usn.load_policy` opens any version."""

    def encode(self, data: "PolicyStack") -> dict[str, bytes]:
        from usn.policies.saving import encode_policies

        return encode_policies(data)

    def load(self) -> "PolicyStack":
        from usn.policies.saving import decode_policies

        return decode_policies(self.read)

    def preview(self) -> JSONPreview:
        return JSONPreview(self.read().decode())


class FigureDataset(AtomicDataset[bytes]):
    """A PNG image."""

    def encode(self, data: bytes) -> dict[str, bytes]:
        return {self.file_name: data}

    def load(self) -> bytes:
        return self.read()

    def preview(self) -> ImagePreview:
        return ImagePreview(b64encode(self.load()).decode())


class PageDataset(AtomicDataset[str]):
    """An HTML page."""

    def encode(self, data: str) -> dict[str, bytes]:
        return {self.file_name: data.encode()}

    def load(self) -> str:
        return self.read().decode()

    def preview(self) -> HTMLPreview:
        return HTMLPreview(self.load())
