"""The feedback charts. Where there are several drafters, each chart sets the two most used side by side."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from suremed.reports.edits import EditKind
from ui.workflow.drawing import DARK, LIGHT, WIDTH, Mark, Palette, Panel, canvas, drawn, interval_chart
from ui.workflow.feedback.summary import Measures, Share, Summary

_Period = Callable[[datetime.date], str]
_Table = Mapping[str, Share]

_MOST_PERIODS, _MOST_DOTS, _BINS = 8, 40, 30
_PERIODS: list[_Period] = [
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
    kinds = [kind for kind, count in summary.edits.items() if count]
    overall, *of_series = (_shares(each, period, kinds) for each in (summary, *series.values()))

    def shares(chart: str) -> Figure:
        """Rows that count nothing are left out."""
        names = dict.fromkeys(name for table in overall[chart].values() for name in table)
        tables = {title: [each[chart][title] for each in of_series] for title in overall[chart]}
        rows = [n for n in names if any(t.get(n, _NOTHING).of for each in tables.values() for t in each)]
        marks = [
            Panel(title, [[_mark(table.get(name, _NOTHING)) for table in each] for name in rows])
            for title, each in tables.items()
        ]
        return interval_chart([name[0].upper() + name[1:] for name in rows], marks, list(series), palette)

    seconds = {name: each.active_seconds.values for name, each in series.items()}
    changed = {name: [100 * value for value in each.edit_distance.values] for name, each in series.items()}
    charts = {
        "Active reading time": partial(_spread_chart, "Reading time", seconds, " s", palette),
        "Edit distance": partial(_spread_chart, "Words changed in the Findings", changed, "%", palette),
        **{chart: partial(shares, chart) for chart in overall},
    }
    return {title: drawn(draw, format) for title, draw in charts.items()}


def _shares(m: Measures, period: _Period, kinds: Sequence[EditKind]) -> dict[str, dict[str, _Table]]:
    """By chart, the table of each of its panels."""
    return {
        "Signed unchanged": {"Signed unchanged": m.unchanged_by(period)},
        "Edits by kind": {"Reports with each kind of edit": {kind: m.reports_with[kind] for kind in kinds}},
        "The check against the signed reports": {
            "Drafted findings signed, by the check's verdict": {str(v): s for v, s in m.verdicts.items()}
        },
        "Agreement with the filter and view repair": {
            "Readers agreed with": {
                "Kept prior sentences": m.kept_agreement,
                "Pruned prior sentences": m.pruned_agreement,
                "Repaired views": m.view_agreement,
            }
        },
        "Drafted findings against the signed reports": {
            "Precision: drafted findings signed": {each.finding: each.precision for each in m.findings},
            "Recall: signed findings drafted": {each.finding: each.recall for each in m.findings},
        },
    }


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
