"""A new action, written in the manner of the one that it replaces."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from usn.formats.edit import Unwritable, Value

# Not the digits of 'float32'. The second pattern is for decimal commas.
_NUMBERS = [
    re.compile(
        rf"(?i)(?<![\w.])(true|false|yes|no|[-+\N{{MINUS SIGN}}]?(\d+{mark}|\.\d+)(e[-+]?\d+)?)"
    )
    for mark in (r"\.?\d*", r"(,\d+)?")
]
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '\N{NO-BREAK SPACE}]\d{3})+([.,]\d+)?")
_LACKING = re.compile(r"(?i)(?<![\w.])[-+]?(nan|inf(inity)?|null|#?n/?a|<na>|\?)(?!\w)")
_FLAGS = (("false", "true"), ("no", "yes"))


def respell(old: Any, new: Value) -> Any:
    """Of the same types and nesting: a number, a flag, text, or lists of those."""
    n_leaves = np.size(np.array(old, dtype=object))
    values: list[Value] = [new] if isinstance(new, str) or n_leaves == 1 else [[n] for n in new]
    return _like(old, iter(values))


def respell_text(old: str, new: Value, mark: str = ".") -> str:
    """'[0. 1.]' becomes '[1. 0.]', and 'TRUE' becomes 'FALSE'. `mark` separates decimals."""
    if isinstance(new, str):
        return new
    if len(new) == 1 and _GROUPED.fullmatch(old):
        old = re.sub(rf"[^-+\d{mark}]", "", old) if old.count(mark) < 2 else "0"
    if not old or _LACKING.fullmatch(old):
        old = "0" if len(new) == 1 else str([0] * len(new))
    old = _LACKING.sub("0", old)
    with_points, with_commas = (len(pattern.findall(old)) == len(new) for pattern in _NUMBERS)
    if with_commas and (not with_points or (mark == "," and not re.search(r"[.,]", old))):
        return _with_numbers(_NUMBERS[1], old, iter(new), ",")
    if with_points:
        return _with_numbers(_NUMBERS[0], old, iter(new), ".")
    raise Unwritable(f"the value {old!r} is written in a way that usn cannot follow.")


def with_actions(array: np.ndarray, cells: Iterator[tuple[tuple[int, ...], Value]]) -> np.ndarray:
    """Changed in place, unless text of a fixed width has to be widened."""
    is_bytes = array.dtype.kind == "S"
    for index, value in cells:
        old = np.asarray(array[index])
        if array.dtype.kind in "OSU":
            new = np.array(respell((old.astype(str) if is_bytes else old).tolist(), value))
            new = new.astype(bytes) if is_bytes else new
            array = array.astype(np.promote_types(array.dtype, new.dtype), copy=False)
            array[index] = new.tolist()
        else:
            array[index] = np.reshape(value, old.shape).tolist()
    return array


def _like(old: Any, values: Iterator[Value]) -> Any:
    if isinstance(old, list):
        return [_like(item, values) for item in old]
    new = next(values)
    if isinstance(old, str) or isinstance(new, str):
        return respell_text(str(old), new)
    if old is None:
        return new if len(new) > 1 else new[0]
    return type(old)(new[0])


def _with_numbers(pattern: re.Pattern[str], text: str, numbers: Iterator[float], mark: str) -> str:
    return pattern.sub(lambda found: _number_like(found[0], next(numbers), mark), text)


def exact_text(number: float) -> str:
    """The fewest digits that read back as the same number."""
    return repr(float(number)).removesuffix(".0")


def _number_like(old: str, number: float, mark: str) -> str:
    with suppress(ValueError):  # A channel that does not change keeps its digits.
        if float(old.replace(",", ".").replace("\N{MINUS SIGN}", "-")) == number:
            return old
    plain = exact_text(number)
    for words in _FLAGS:
        if old.lower() in words and number in (0, 1):
            word = words[int(number)]
            return word.upper() if old.isupper() else word.title() if old.istitle() else word
    if not (point := re.search(r"([.,])(\d*)([eE]?)", old)):
        return (plain.zfill(len(old)) if old.startswith("0") else plain).replace(".", mark)
    mark, decimals, exponent = point.groups()
    text = f"{number:#.{len(decimals)}{exponent or 'f'}}"
    return (text if float(text) == number else plain).replace(".", mark)
