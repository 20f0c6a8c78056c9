"""What the figures share. They are built without pyplot, so they need no display."""

import io
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec, SubplotSpec

from usn.analysis.statistics import estimate

COLOURS = [mpl.colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]
MARKERS = "osD^vP<>X*h"
LEGEND_LINE_INCHES = 0.22


def render(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=120)
    return buffer.getvalue()


def to_png(figure: Figure | bytes) -> bytes:
    """A figure that came through a `FigureDataset` is a PNG already."""
    return figure if isinstance(figure, bytes) else render(figure, "png")


def new_grid(rows: int, columns: int, height: float = 3.0) -> tuple[Figure, GridSpec]:
    figure = Figure(figsize=(2.2 + 3.8 * columns, 0.4 + height * rows), layout="constrained")
    return figure, figure.add_gridspec(rows, columns)


def new_panel(figure: Figure, place: SubplotSpec, title: str, **labels: Any) -> Axes:
    axes = figure.add_subplot(place)
    axes.set_title(title, fontsize=11)
    axes.set(**labels)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def style_of(number: int) -> tuple[Any, str]:
    """A colour and a marker."""
    return COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]


def draw_band(
    axes: Axes, places: Any, means: Any, bounds: tuple, label: str, style: int, **line: Any
) -> None:
    colour, marker = style_of(style)
    line = {"color": colour, "marker": marker, "markersize": 4} | line
    axes.plot(places, means, label=label, **line)
    axes.fill_between(np.asarray(places), *bounds, color=line["color"], alpha=0.15, lw=0)


def draw_over_seeds(
    axes: Axes, table: pd.DataFrame, x: str, y: str, label: str, style: int, **line: Any
) -> None:
    """The mean of `y` at each `x`, in its interval."""
    points = pd.DataFrame({place: estimate(values) for place, values in table.groupby(x)[y]}).T
    draw_band(axes, points.index, points[0], (points[1], points[2]), label, style, **line)


def add_legend(figure: Figure, first: Iterable[str] = ()) -> Figure:
    """Labels stand in the order of `first`, and then in the order in which they were drawn."""
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.get_lines()}
    named = {own: lines[own] for own in (*first, *lines) if own in lines and own[:1] != "_"}
    figure.set_figheight(max(figure.get_figheight(), LEGEND_LINE_INCHES * (len(named) + 1)))
    figure.legend(named.values(), named, loc="outside right center", frameon=False)
    return figure
