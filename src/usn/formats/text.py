"""Changing a text file so that every other byte stays."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from usn.formats.edit import Unwritable
from usn.formats.source import codec_of, open_bytes

# The start and end of some text, and what takes its place.
Splice: TypeAlias = tuple[int, int, str]


class Document:
    """A text file with its own line ends, byte-order mark, encoding and compression."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.codec = codec_of(path)
        with open_bytes(path) as file:
            data = file.read()
        # These names would add or drop a byte-order mark, or change the order.
        self.encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        if self.encoding in ("utf-16", "utf-32"):
            self.encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
        self.text = data.decode(self.encoding)
        self.start = int(self.text.startswith("\N{BYTE ORDER MARK}"))

    def save(self, target: Path, splices: Iterable[Splice]) -> None:
        try:
            data = spliced(self.text, splices).encode(self.encoding)
        except UnicodeEncodeError as error:
            missing = error.object[error.start : error.end]
            raise Unwritable(f"its encoding, {self.encoding}, has no {missing!r}.") from error
        with pa.output_stream(target, self.codec) as file:
            file.write(data)


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(splices):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])
