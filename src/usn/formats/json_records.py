"""JSON lines, or a JSON list, of objects that each hold one step or one run of steps."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from usn.errors import UsnError
from usn.formats.arrow_tables import table_source
from usn.formats.limits import check_rows, check_text_size
from usn.formats.names import RoleMapping
from usn.formats.source import Source, read_text

_CONTENT = re.compile(r"\S")


def read_json(files: Sequence[Path], mapping: RoleMapping) -> Source:
    check_text_size(files)
    records, places = [], []
    for file in files:
        for place, record in _records(read_text(file), f" of {file.name}" * (len(files) > 1)):
            if not isinstance(record, dict):
                raise UsnError(f"{place} is not a JSON object. Give each step named fields.")
            records.append(dict(_flatten(record)))
            places.append(place)
            check_rows(len(records))
    if not records:
        raise UsnError("it has no rows of data.")
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: cache(partial(_column, records, name)) for name in names}
    return table_source("JSON", columns, mapping, place=places.__getitem__)


def _records(text: str, of_file: str) -> Iterator[tuple[str, Any]]:
    decoder = json.JSONDecoder()
    line, counted_to, position = 1, 0, 0
    while content := _CONTENT.search(text, position):
        line += text.count("\n", counted_to, content.start())
        counted_to = content.start()
        try:
            value, position = decoder.raw_decode(text, counted_to)
        except (ValueError, RecursionError) as error:
            raise UsnError(
                f"the record that starts on line {line}{of_file} is not valid JSON ({error}). "
                "Correct or remove it."
            ) from error
        if isinstance(value, list):
            for number, item in enumerate(value):
                yield f"item {number} of the list on line {line}{of_file}", item
        else:
            yield f"line {line}{of_file}", value


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _column(records: list[dict[str, Any]], name: str) -> pa.Array:
    values: list[Any] = [record.get(name) for record in records]
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        # Mixed types go on as text, whose parser reads what it can and names the row that is wrong.
        if all(isinstance(value, list) for value in values):
            return pa.array([[_as_text(item) for item in value] for value in values])
        return pa.array([_as_text(value) for value in values])


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
