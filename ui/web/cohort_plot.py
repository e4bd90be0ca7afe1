"""Where things go in the cohort's plot. It is an SVG template, so that it can follow a slider."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suremed.domain.vocabulary import Finding
from ui.web.score_plot import Axis
from ui.workflow.feedback.cohort import Point, Scores, Tally
from ui.workflow.feedback.summary import Share

_MOST_DRAWN, _BINS = 60, 50


class Strip(NamedTuple):
    """The sentences of one finding that the reports kept, or those that they did not."""

    signed: bool
    bars: list[tuple[float, float]]
    """The histogram of them all: each bar's lowest score, and its height from 0 to 1."""
    points: Sequence[Point]
    """All of them or, of too many, some that are evenly spread by rank."""


@dataclass(frozen=True)
class CohortPlot:
    axis: Axis
    tau: float
    tau_high: float
    total: Tally
    rows: list[tuple[Finding, Tally, list[Strip]]]
    bar_width: float
    sampled: bool

    @staticmethod
    def share(count: int, of: int) -> tuple[str, str]:
        return Share(count=count, of=of).worded()


def plot_cohort(scores: Scores, tau: float, tau_high: float) -> CohortPlot:
    ends = [points[end].score for points in scores.points.values() for end in (0, -1)]
    axis = Axis.covering([tau, tau_high, *ends], 10, 690)
    edges = np.linspace(axis.ticks[0], axis.ticks[-1], _BINS + 1)

    def strip(points: Sequence[Point], signed: bool) -> Strip:
        own = [point for point in points if point.signed is signed]
        counts = np.histogram([point.score for point in own], edges)[0]
        bars = [(edges[at], counts[at] / counts.max()) for at in counts.nonzero()[0]]
        ranks = np.linspace(0, len(own) - 1, min(len(own), _MOST_DRAWN)).round().astype(int)
        return Strip(signed, bars, [own[rank] for rank in ranks])

    rows = [
        (finding, Tally.of(points, tau, tau_high), [strip(points, True), strip(points, False)])
        for finding, points in scores.points.items()
    ]
    tallies = [tally for _, tally, _ in rows]
    return CohortPlot(
        axis,
        tau,
        tau_high,
        Tally(*map(sum, zip(Tally(0, 0, 0, 0), *tallies, strict=True))),
        rows,
        axis.x(edges[1]) - axis.x(edges[0]),
        any(max(tally.signed, tally.gone) > _MOST_DRAWN for tally in tallies),
    )
