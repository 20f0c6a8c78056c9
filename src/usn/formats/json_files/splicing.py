"""JSON, changed in its text, so that spacing and the digits of other numbers stay."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import TypeAlias

import numpy as np

from usn.formats import rllib
from usn.formats.edit import Edit, Unwritable, Value
from usn.formats.spelling import respell, respell_text
from usn.formats.text import Document, Splice

Keys: TypeAlias = tuple[str | int, ...]

_DECODER = json.JSONDecoder()
_NEXT_TOKEN = re.compile(r"[^\s,:]|\Z")
_PAIR = {"observations": 0, "actions": 1}


class Node:
    """Where a value is in the text. `lead` is where its key starts, if it has one."""

    def __init__(self, text: str, lead: int, start: int, end: int) -> None:
        self.text, self.lead, self.start, self.end = text, lead, start, end

    @property
    def written(self) -> str:
        return self.text[self.start : self.end]

    @property
    def kind(self) -> str:
        """'{' for an object and '[' for a list."""
        return self.text[self.start]

    @cached_property
    def members(self) -> dict[str | int, "Node"]:
        return self.scan(self.start + 1, self.kind == "{") if self.kind in "{[" else {}

    @cached_property
    def items(self) -> list["Node"]:
        return list(self.members.values())

    def scan(self, position: int, has_keys: bool) -> dict[str | int, "Node"]:
        members: dict[str | int, Node] = {}
        while self.text[(lead := self._skip(position)) : lead + 1] not in ("", "]", "}"):
            key, start = _DECODER.raw_decode(self.text, lead) if has_keys else (len(members), lead)
            start = self._skip(start)
            position = _DECODER.raw_decode(self.text, start)[1]
            members[key] = Node(self.text, lead, start, position)
        return members

    def without(self, kept: Sequence[bool] | np.ndarray) -> Iterator[Splice]:
        """Each dropped member takes one separator with it."""
        items, last = self.items, max(np.flatnonzero(kept), default=-1)
        for at in np.flatnonzero(np.logical_not(kept)):
            if at < last:
                yield items[at].lead, items[at + 1].lead, ""
            else:
                yield items[at - 1].end if at else items[at].lead, items[at].end, ""

    def _skip(self, position: int) -> int:
        found = _NEXT_TOKEN.search(self.text, position)
        assert found is not None
        return found.start()


def splices(document: Document, records: Sequence[Keys] | None, edit: Edit) -> Iterator[Splice]:
    """`records` has the keys that lead to each record, or is None for a file of whole columns."""
    root = Node(document.text, 0, 0, len(document.text))
    root.members = root.scan(document.start, has_keys=False)
    return _in_columns(root.items[0], edit) if records is None else _in_records(root, records, edit)


def _in_columns(table: Node, edit: Edit) -> Iterator[Splice]:
    """A bare list, or an object for each column."""
    for title in edit.changes:
        column = table if table.kind == "[" else table.members[title]
        for (row, *steps), value in edit.cells(title):
            yield _rewritten(_field(column.items[row], "", steps), value)
    for column in ([table] if table.kind == "[" else table.items) * edit.drops:
        yield from column.without(edit.kept_of(len(column.items)))


def _in_records(root: Node, records: Sequence[Keys], edit: Edit) -> Iterator[Splice]:
    def at(keys: Keys) -> Node:
        return reduce(lambda node, key: node.members[key], keys, root)

    def prefix(keys: Keys) -> str:
        """What --map may put before a field, to choose one of RLlib's policies."""
        return f"{rllib.BATCHES}.{keys[-1]}." * (rllib.BATCHES in keys)

    for title in edit.changes:
        for (row, *steps), value in edit.cells(title):
            record, title_there = at(keys := records[row]), title.removeprefix(prefix(keys))
            if record.kind == "{" and not (steps or "." in title or title in record.members):
                end = record.items[-1].end  # A step with no label may simply lack the key.
                yield end, end, f", {json.dumps(title)}: {json.dumps(respell(None, value))}"
            else:
                yield _rewritten(_field(record, title_there, steps), value)
    if not edit.drops:
        return

    if edit.lengths is None or len(edit.lengths) != len(records):
        kept = list(edit.kept_of(len(records)))
    else:
        parts = list(edit.parts(edit.lengths))
        kept = [part.kept.any() or not part.drops for part in parts]
        for keys, part in zip(records, parts, strict=True):
            if part.kept.any() and part.drops:
                yield from _shortened(at(keys), "", part)
    dropped: dict[Keys, set[str | int]] = defaultdict(set)
    for keys, is_kept in zip(records, kept, strict=True):
        if not is_kept:
            dropped[keys[:-1]].add(keys[-1])
    for keys in [keys for keys in dropped if keys[-1:] == (rllib.BATCHES,)]:
        if len(dropped[keys]) == len(at(keys).members):  # A batch with no policy left goes too.
            del dropped[keys]
            dropped[keys[:-2]].add(keys[-2])
    for keys, gone in dropped.items():
        yield from at(keys).without([key not in gone for key in at(keys).members])


def _field(node: Node, title: str, steps: list[int]) -> Node:
    """A title is 'parent.member', and the list of steps may come at any depth."""
    if node.kind == "[" and (title in _PAIR or title.isdigit()):
        node, title = node.items[int(_PAIR.get(title, title))], ""
    while title or steps:
        if node.kind == "[":
            node, steps = node.items[steps[0]], []
        else:
            key = max(
                (k for k in map(str, node.members) if f"{title}.".startswith(f"{k}.")),
                key=len,
                default=None,
            )
            if key is None:
                raise Unwritable(f"a record lacks '{title}', which would have to change.")
            node, title = node.members[key], title[len(key) + 1 :]
    return node


def _rewritten(node: Node, value: Value) -> Splice:
    if node.written == "null":
        return node.start, node.end, json.dumps(respell(None, value))
    if not isinstance(value, str):
        return node.start, node.end, respell_text(node.written, value)
    new = respell(json.loads(node.written), value)
    return node.start, node.end, json.dumps(new, ensure_ascii=node.text.isascii())


def _shortened(node: Node, prefix: str, edit: Edit) -> Iterator[Splice]:
    """A record whose lists hold the steps of several episodes, without those of some."""
    for key, member in node.members.items():
        title = f"{prefix}{key}"
        if member.kind == "{":
            yield from _shortened(member, f"{title}.", edit)
        elif member.kind == "[" and edit.has_cut_points(title, len(member.items)):
            points = edit.moved(title, np.array(json.loads(member.written)))
            yield member.start, member.end, json.dumps(points.tolist())
        elif member.kind == "[":
            yield from member.without(edit.kept_of(len(member.items), title))
