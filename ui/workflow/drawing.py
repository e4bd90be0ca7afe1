"""What all charts share: their colours, a chart of values with intervals, and one way to a file."""

import base64
import io
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import matplotlib
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

_DRAWING = threading.Lock()  # Matplotlib's settings and font cache are global.
WIDTH = 6.4
"""Of a chart that fills half of a page, in inches like the rest."""
_LINE, _GAP, _HEAD, _NAMES = 0.21, 0.09, 0.5, 1.5


class Palette(NamedTuple):
    paper: str
    ink: str
    quiet: str
    track: str
    series: tuple[str, str]


DARK = Palette("#13181f", "#dbe2ea", "#93a0b0", "#2a333f", ("#6cb2f0", "#f0bd5e"))
LIGHT = Palette("#ffffff", "#14181f", "#566170", "#e3e7ed", ("#1f6fb5", "#c27a00"))


class Mark(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None
    text: str


class Panel(NamedTuple):
    title: str
    rows: Sequence[Sequence[Mark]]
    """A mark for each series, in each row."""
    top: float = 1.0
    """The value at the scale's right end. Its left end is 0."""


def canvas(
    width: float, height: float, titles: Mapping[float, str], series: Sequence[str], palette: Palette
) -> Figure:
    """An empty chart, with titles at these distances from the left, and under them a key to two series."""
    figure = Figure(figsize=(width, height), facecolor=palette.paper)
    place: dict[str, Any] = {"transform": figure.dpi_scale_trans, "parse_math": False}
    for x, title in titles.items():
        figure.text(x, height - 0.28, title, color=palette.ink, size=11.5, weight="bold", **place)
    for n, name in enumerate(series if len(series) > 1 else ()):
        short = name if len(name) <= 36 else f"{name[:17]}…{name[-18:]}"
        figure.text(0.15 + 3.1 * n, height - 0.5, f"● {short}", color=palette.series[n], size=10, **place)
    return figure


def interval_chart(
    names: Sequence[str], panels: Sequence[Panel], series: Sequence[str], palette: Palette
) -> Figure:
    """A row for each name. Each mark is a dot on its interval, with its numbers beside it.

    It is laid out in inches on the bare figure, since axes and their ticks would take most of the time.
    """
    width, row = WIDTH * min(len(panels), 2), _LINE * max(len(series), 1) + _GAP
    height = _HEAD + _LINE * (len(series) > 1) + (row * len(names) or _LINE) + _GAP
    left = max(_NAMES, 0.3 + 0.078 * max(map(len, names), default=0))
    span = (width - left) / len(panels)
    numbers = 0.2 + 0.068 * max((len(m.text) for p in panels for marks in p.rows for m in marks), default=0)
    titles = {left + n * span if len(panels) > 1 else 0.15: panel.title for n, panel in enumerate(panels)}
    figure = canvas(width, height, titles, series, palette)
    place: dict[str, Any] = {"transform": figure.dpi_scale_trans}
    words: dict[str, Any] = place | {"va": "center", "parse_math": False}
    if not names:
        figure.text(0.15, 0.14, "None yet.", color=palette.quiet, size=10, **words)
    lines: list[tuple[float, float, float, str, float]] = []
    for number, name in enumerate(names):
        top = _GAP + row * (len(names) - number)
        figure.text(0.15, top - (row - _GAP) / 2, name, color=palette.ink, size=10, **words)
        for column, panel in enumerate(panels):
            x, scale = left + column * span, (span - numbers - 0.1) / (panel.top or 1)
            for n, mark in enumerate(panel.rows[number]):
                y, colour = top - _LINE * (n + 0.5), palette.series[n]
                lines.append((x, x + scale * (panel.top or 1), y, palette.track, 2))
                if mark.interval:
                    lines.append(
                        (x + scale * mark.interval[0], x + scale * mark.interval[1], y, colour + "80", 5)
                    )
                if mark.value is not None:
                    lines.append((x + scale * mark.value, x + scale * mark.value + 0.001, y, colour, 8.5))
                figure.text(x + span - numbers, y, mark.text, color=palette.quiet, size=9, **words)
    segments = [[(start, y), (end, y)] for start, end, y, *_ in lines]
    colours, widths = [line[3] for line in lines], [line[4] for line in lines]
    figure.add_artist(LineCollection(segments, colors=colours, linewidths=widths, capstyle="round", **place))
    return figure


def drawn(draw: Callable[[], Figure], format: Literal["svg", "png"] = "svg") -> bytes:
    file = io.BytesIO()
    with _DRAWING, matplotlib.rc_context({"svg.fonttype": "none"}):
        draw().savefig(file, format=format, dpi=150)
    return file.getvalue()


def address_of(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
