"""The feedback figures. Each bar carries its own number, so none needs an axis or its colour to be read."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ui.workflow.drawing import DARK, LIGHT, Palette, drawn
from ui.workflow.feedback.summary import Share, Spread, Summary

_MONTHS = 6
_WIDTH, _ROW, _TITLE = 6.0, 0.3, 0.5  # inches
_NAMES_WIDTH = 2.4


class _Chart(NamedTuple):
    title: str
    rows: Sequence[tuple[str, Sequence[Share]]]
    """A name, and a bar for each column."""
    columns: Sequence[str] = ()


def render(summary: Summary, *, dark: bool = True, format: Literal["svg", "png"] = "svg") -> dict[str, bytes]:
    """Each figure's file, by title. They hold no text that a user wrote."""
    palette = DARK if dark else LIGHT
    return {chart.title: drawn(partial(_draw, chart, palette), format) for chart in _charts(summary)}


def _charts(summary: Summary) -> list[_Chart]:
    months = list(summary.unchanged_by_month.items())[-_MONTHS:]
    edits = sum(summary.edits.values())
    agreement = {
        "Kept prior sentences": summary.kept_agreement,
        "Pruned prior sentences": summary.pruned_agreement,
        "Repaired views": summary.view_agreement,
    }
    return [
        _Chart(
            "Signed unchanged", [(name, [share]) for name, share in [("All", summary.unchanged), *months]]
        ),
        _Chart("Edit distance", _bins(summary.edit_distance, 100, "% of words")),
        _Chart("Active reading time", _bins(summary.active_seconds, 1, " s")),
        _Chart(
            "Edits by kind", [(k.capitalize(), [Share(count=n, of=edits)]) for k, n in summary.edits.items()]
        ),
        _Chart(
            "Drafted findings against the signed reports",
            [(s.finding, [s.precision, s.recall]) for s in summary.findings if s.precision.of or s.recall.of],
            ("Precision", "Recall"),
        ),
        _Chart("Agreement with the filter and view repair", [(n, [share]) for n, share in agreement.items()]),
    ]


def _bins(spread: Spread, scale: float, unit: str) -> list[tuple[str, list[Share]]]:
    edges = [f"{edge * scale:g}" for edge in spread.edges]
    names = [f"{low} to {high}{unit}" for low, high in itertools.pairwise(edges)]
    names.append(f"{edges[-1]}{unit} or more")
    total = sum(spread.counts)
    return [(name, [Share(count=count, of=total)]) for name, count in zip(names, spread.counts, strict=True)]


def _draw(chart: _Chart, palette: Palette) -> Figure:
    """Laid out in inches on the bare figure: axes and their ticks would take most of the time."""
    rows = chart.rows or [("None stated", [Share(count=0, of=0)] * len(chart.columns))]
    height = _TITLE + _ROW * (len(rows) + bool(chart.columns)) + 0.1
    figure = Figure(figsize=(_WIDTH, height), facecolor=palette.paper)
    span = (_WIDTH - _NAMES_WIDTH) / len(rows[0][1])

    def write(x: float, y: float, text: str, size: float = 10.5, weight: str = "normal") -> None:
        figure.text(x / _WIDTH, y / height, text, color=palette.ink, size=size, weight=weight)

    def fill(x: float, y: float, share: float, colour: str) -> None:
        corner, width = (x / _WIDTH, (y - 0.07) / height), share * (span - 0.1) / _WIDTH
        figure.add_artist(Rectangle(corner, width, 0.24 / height, facecolor=colour))

    write(0.1, height - 0.3, chart.title, 12, weight="bold")
    for column, heading in enumerate(chart.columns):
        write(_NAMES_WIDTH + column * span, height - _TITLE - 0.2, heading)
    for number, (name, shares) in enumerate(reversed(rows)):
        y = 0.2 + number * _ROW
        write(0.1, y, name)
        for column, share in enumerate(shares):
            x = _NAMES_WIDTH + column * span
            fill(x, y, 1, palette.track)
            fill(x, y, share.share or 0, palette.bar)
            write(x + 0.06, y, str(share))
    return figure
