"""JSON lines, or a JSON list, of records that each hold one step or one run of steps."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from usn.errors import UsnError
from usn.formats import rllib
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.files import JSON, suffix_of
from usn.formats.json_files.splicing import Keys, splices
from usn.formats.limits import check_rows
from usn.formats.memory import read_arrays, read_records
from usn.formats.names import role_of_file
from usn.formats.source import NoRows, Source, open_bytes, read_text
from usn.formats.text import Document

_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*\"")
_CONTENT = re.compile(r"\S")


class Json(Format):
    records: list[Keys] | None = None

    @classmethod
    def matches(cls, path: Path) -> bool:
        with open_bytes(path) as file:
            return bool(_START.match(file.read(1024))) or suffix_of(path) in JSON

    def read(self) -> Source:
        records, places, paths, policies = [], [], [], {}
        values = list(_values(read_text(self.path, self.reading)))
        if len(values) == 1 and (columns := _as_columns(values[0][1], role_of_file(self.path))):
            return read_arrays(columns, self.reading, "JSON columns")
        self.adds_fields = True
        for place, keys, value in _items(values):
            if isinstance(value, list):
                names = (
                    ("observations", "actions") if len(value) == 2 else map(str, range(len(value)))
                )
                value = dict(zip(names, value, strict=True))
            if not isinstance(value, dict):
                raise UsnError(f"{place} is not a JSON object. Give each step named fields.")
            for policy, record in rllib.by_policy(value, self.reading):
                records.append(record)
                places.append(f"{place}, policy '{policy}'" if policy else place)
                paths.append((*keys, rllib.BATCHES, policy) if policy else keys)
                policies[policy] = True
            check_rows(len(records))
        if not records:
            raise NoRows
        source = read_records(records, self.reading, "JSON", places.__getitem__)
        source.notes += rllib.describe_policies(list(filter(None, policies)))
        self.records = paths
        return source

    def write(self, edit: Edit, copy: Copy) -> None:
        document = Document(self.path, self.reading.encoding)
        document.save(copy.target(self.path), splices(document, self.records, edit))


def _as_columns(value: Any, role: str | None) -> dict[str, list[Any]] | None:
    """The bare list of a file like 'actions.json', or what `DataFrame.to_json` writes."""
    if isinstance(value, list):
        return {role: value} if role and value and not isinstance(value[0], dict) else None
    if not isinstance(value, dict) or not all(isinstance(v, dict) for v in value.values()):
        return None
    rows = {tuple(column) for column in value.values()}
    is_table = len(rows) == 1 and all(map(str.isdigit, *rows))
    return {name: list(column.values()) for name, column in value.items()} if is_table else None


def _items(values: list[tuple[int, Any]]) -> Iterator[tuple[str, Keys, Any]]:
    """A list holds records, unless it is one itself, such as [observations, actions]."""
    for position, (line, value) in enumerate(values):
        kinds = {type(item) for item in value} if isinstance(value, list) else None
        is_table = len(values) == 1 and kinds == {list} and not _is_pair(value)
        if kinds is not None and (
            is_table or kinds <= {dict} or (dict in kinds and len(value) > 2)
        ):
            for number, item in enumerate(value):
                yield f"item {number} of the list on line {line}", (position, number), item
        else:
            yield f"line {line}", (position,), value


def _is_pair(lists: list[list[Any]]) -> bool:
    """Two records would each be a pair."""
    return len(lists) == 2 and {len(items) for items in lists} != {2}


def _values(text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder()
    line, counted_to, position = 1, 0, 0
    while content := _CONTENT.search(text, position):
        line += text.count("\n", counted_to, content.start())
        counted_to = content.start()
        try:
            value, position = decoder.raw_decode(text, counted_to)
        except (ValueError, RecursionError) as error:
            raise UsnError(
                f"the record that starts on line {line} is not valid JSON ({error}). "
                "Correct or remove it."
            ) from error
        yield line, value
