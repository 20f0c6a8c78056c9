"""When each row was recorded, and the rate that the source claims."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.interpret.fields import Fields, in_order
from usn.formats.interpret.order import Order
from usn.formats.names import TIME, normalise, unused

_RATE = re.compile(r"fps|hz|frame_?rate|(control|sampl(e|ing))_(freq|frequency|rate|hz)")
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
# No recorder counts this many seconds, so such a number is a date in a smaller unit.
_LATEST_SECOND = 1e11


def read_timestamps(fields: Fields, order: Order, rows: np.ndarray) -> np.ndarray | None:
    """Each step's time in seconds. A field that only looks like a clock is passed over."""
    if "timestamp" in fields:
        return _seconds(fields, order, fields.roles["timestamp"][0], rows)
    if "timestamp" in fields.reading.mapping:
        return None
    spare = [t for t in unused(list(fields.source.fields), fields.roles) if is_time(t)]
    for title in [
        *(t for t in spare if not fields.reading.names(t)),
        *fields.roles.get("step", ()),
    ]:
        try:
            seconds = _seconds(fields, order, title, rows)
        except UsnError as error:
            fields.notes += [f"Read no timestamps: {error}"] * is_time(title)
            continue
        are_dates = cells.is_text(fields.load(title)) and order.steps_are_dates
        if is_time(title) or are_dates or (seconds % 1).any():  # Otherwise it counts steps.
            fields.note_use("timestamp", title)
            return seconds
    return None


def is_time(title: str) -> bool:
    """Also of a member, such as 'obs/timestamp'."""
    return re.fullmatch(TIME, normalise(re.split("[./]", title)[-1])) is not None


def read_rate(fields: Fields) -> float | None:
    """From the source's metadata, or from a field such as 'fps' that holds one number."""
    if fields.source.fps:
        return fields.source.fps
    for title in unused(list(fields.source.fields), fields.roles):
        if _RATE.fullmatch(normalise(title)) and not fields.reading.names(title):
            with suppress(UsnError):
                values = np.unique(fields.parsed(title))
                if len(values) == 1 and (rate := as_rate(values[0])):
                    fields.note_use("rate", title)
                    return rate
    return None


def rate_among(attributes: Mapping[str, Any]) -> float | None:
    rates = (as_rate(attributes[key]) for key in attributes if _RATE.fullmatch(normalise(key)))
    return next(filter(None, rates), None)


def as_rate(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        if 0 < (rate := float(value)) < np.inf:
            return rate
    return None


def _seconds(fields: Fields, order: Order, title: str, rows: np.ndarray) -> np.ndarray:
    if (nanoseconds := order.times(title, takes_names=False)) is not None:
        seconds = nanoseconds / 1e9
    else:
        unit = _PER_SECOND.get(normalise(title).rpartition("_")[2], 1.0)
        seconds = np.divide(fields.parsed(title), unit, dtype=np.float64)
    if seconds.size != len(seconds) or len(seconds) != len(order.files):
        raise UsnError(f"'{title}' is not one time per row. {fields.other_field_cure('timestamp')}")
    seconds = in_order(seconds.ravel(), rows)
    if (is_unknown := ~np.isfinite(seconds)).any():
        raise UsnError(
            f"'{title}' at {fields.source.place(int(rows[is_unknown.argmax()]))} is not a time. "
            + fields.other_field_cure("timestamp")
        )
    while np.median(seconds) > _LATEST_SECOND:
        seconds = seconds / 1000
    return seconds
