"""What all figures share: their colours, and one way to a file."""

import io
import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

import matplotlib
from matplotlib.figure import Figure

_DRAWING = threading.Lock()  # Matplotlib's settings and font cache are global.


class Palette(NamedTuple):
    paper: str
    ink: str
    track: str
    bar: str


DARK = Palette(paper="#14181f", ink="#e6e9ef", track="#232a35", bar="#2f6ea8")
LIGHT = Palette(paper="#ffffff", ink="#14181f", track="#eef1f5", bar="#9cc6ec")


def drawn(draw: Callable[[], Figure], format: Literal["svg", "png"] = "svg") -> bytes:
    file = io.BytesIO()
    with _DRAWING, matplotlib.rc_context({"svg.fonttype": "none"}):
        draw().savefig(file, format=format, dpi=150)
    return file.getvalue()
