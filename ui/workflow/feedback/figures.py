"""The feedback charts. Where there are several drafters, each chart sets the two most used side by side."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from ui.workflow.drawing import DARK, LIGHT, WIDTH, Mark, Palette, Panel, canvas, drawn, interval_chart
from ui.workflow.feedback.summary import Measures, Share, Summary

_MOST_PERIODS, _MOST_DOTS, _BINS = 8, 40, 30
_PERIODS: list[Callable[[datetime.date], str]] = [
    lambda day: f"{day.day} {day:%b %Y}",
    lambda day: f"Week of {day - datetime.timedelta(day.weekday()):%d %b %Y}",
    lambda day: f"{day:%B %Y}",
    lambda day: f"{day.year}, quarter {(day.month + 2) // 3}",
    lambda day: str(day.year),
]
_NOTHING = Share(count=0, of=0)


def render(summary: Summary, *, dark: bool = True, format: Literal["svg", "png"] = "svg") -> dict[str, bytes]:
    """Each chart's file, by title. They hold no text that a reader wrote."""
    palette = DARK if dark else LIGHT
    series = dict(list(summary.drafters.items())[:2]) if len(summary.drafters) > 1 else {"": summary}
    period = next((p for p in _PERIODS if len(summary.unchanged_by(p)) <= _MOST_PERIODS), _PERIODS[-1])

    def shares(panels: Mapping[str, Callable[[Measures], Mapping[str, Share]]]) -> Figure:
        """Rows that count nothing are left out."""
        names = dict.fromkeys(name for read in panels.values() for name in read(summary))
        tables = {title: [read(each) for each in series.values()] for title, read in panels.items()}
        rows = [n for n in names if any(t.get(n, _NOTHING).of for each in tables.values() for t in each)]
        marks = [
            Panel(title, [[_mark(table.get(name, _NOTHING)) for table in each] for name in rows])
            for title, each in tables.items()
        ]
        return interval_chart([name[0].upper() + name[1:] for name in rows], marks, list(series), palette)

    def spread(title: str, read: Callable[[Measures], Sequence[float]], unit: str) -> Figure:
        return _spread_chart(title, {name: read(each) for name, each in series.items()}, unit, palette)

    charts: dict[str, Callable[[], Figure]] = {
        "Active reading time": partial(spread, "Reading time", lambda m: m.active_seconds.values, " s"),
        "Edit distance": partial(
            spread, "Words changed in the Findings", lambda m: [100 * v for v in m.edit_distance.values], "%"
        ),
        "Signed unchanged": partial(shares, {"Signed unchanged": lambda m: m.unchanged_by(period)}),
        "Edits by kind": partial(
            shares,
            {
                "Reports with each kind of edit": lambda m: {
                    kind: share for kind, share in m.reports_with.items() if summary.edits[kind]
                }
            },
        ),
        "The check against the signed reports": partial(
            shares,
            {
                "Drafted findings signed, by the check's verdict": lambda m: {
                    str(verdict): share for verdict, share in m.verdicts.items()
                }
            },
        ),
        "Agreement with the filter and view repair": partial(
            shares,
            {
                "Readers agreed with": lambda m: {
                    "Kept prior sentences": m.kept_agreement,
                    "Pruned prior sentences": m.pruned_agreement,
                    "Repaired views": m.view_agreement,
                }
            },
        ),
        "Drafted findings against the signed reports": partial(
            shares,
            {
                "Precision: drafted findings signed": lambda m: {
                    each.finding: each.precision for each in m.findings
                },
                "Recall: signed findings drafted": lambda m: {
                    each.finding: each.recall for each in m.findings
                },
            },
        ),
    }
    return {title: drawn(draw, format) for title, draw in charts.items()}


def _mark(share: Share) -> Mark:
    return Mark(share.share, share.interval, str(share))


def _spread_chart(title: str, series: Mapping[str, Sequence[float]], unit: str, palette: Palette) -> Figure:
    """A dot for each of a few reports, or a histogram of many, with the median marked."""
    lanes = len(series)
    height = 0.85 + 0.21 * (lanes > 1) + 0.75 * lanes
    figure = canvas(WIDTH, height, {0.15: title}, list(series), palette)
    axes = figure.add_axes((0.04, 0.35 / height, 0.92, 0.75 * lanes / height), facecolor=palette.paper)
    everything = [value for values in series.values() for value in values] or [0]
    few = max(map(len, series.values())) <= _MOST_DOTS
    top = 1.05 * float(np.percentile(everything, 100 if few else 99)) or 10
    for lane, (values, colour) in enumerate(zip(series.values(), palette.series, strict=False)):
        floor = lanes - 1 - lane
        if few:
            rise = floor + 0.14 + 0.15 * (np.arange(len(values)) % 4)
            axes.plot(sorted(values), rise, "o", color=colour, markersize=6, clip_on=False)
        elif values:
            counts, edges = np.histogram(np.minimum(values, top), _BINS, (0, top))
            axes.stairs(
                floor + 0.7 * counts / counts.max(), edges, baseline=floor, fill=True, color=colour, alpha=0.7
            )
        median = float(np.median(values)) if values else 0
        text = f"median {median:.0f}{unit}, of {len(values):,}" if values else "no data"
        axes.vlines([median] if values else [], floor, floor + 0.74, color=palette.ink, linewidth=1.2)
        side = "left" if median < top / 2 else "right"
        axes.text(median, floor + 0.77, text, color=palette.ink, size=9, ha=side)
    axes.set(xlim=(0, top), ylim=(0, lanes), yticks=[])
    axes.locator_params("x", nbins=5, integer=True)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}{unit}")
    axes.tick_params(colors=palette.quiet, labelsize=9)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.spines["bottom"].set_color(palette.track)
    return figure
