"""Where things go in the plot of scores against both thresholds.

The plot is a small SVG template, since matplotlib takes too long to follow a slider.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from suremed.result import PriorSentence


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    left: int
    right: int

    @classmethod
    def covering(cls, scores: Sequence[float], left: int, right: int) -> Self:
        low, high = min(0, *scores), max(0, *scores)
        step = next((step for step in (0.1, 0.2) if high - low <= 5 * step), 0.5)
        first, last = math.floor(low / step - 0.1), math.ceil(high / step + 0.1)
        return cls([round(index * step, 1) for index in range(first, last + 1)], left, right)

    def x(self, score: float) -> float:
        """In the SVG's own units."""
        share = (score - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.left + share * (self.right - self.left), 1)


@dataclass(frozen=True)
class ScorePlot:
    points: list[tuple[int, PriorSentence]]
    """The sentences that the scores decide, with their numbers as the page shows them."""
    unverified: list[int]
    """The numbers of those that the filter cannot judge."""
    tau: float
    tau_high: float
    axis: Axis


def plot_scores(sentences: Sequence[PriorSentence], tau: float, tau_high: float) -> ScorePlot | None:
    """None if no sentence states a finding. The axis covers every score and both thresholds."""
    candidates = list(enumerate((sentence for sentence in sentences if sentence.findings), start=1))
    points = [(number, s) for number, s in candidates if s.similarity is not None and s.verifiable]
    unverified = sorted({number for number, _ in candidates} - {number for number, _ in points})
    axis = Axis.covering([tau, tau_high, *(sentence.similarity or 0 for _, sentence in points)], 160, 420)
    return ScorePlot(points, unverified, tau, tau_high, axis) if candidates else None


def told_apart(score: float, threshold: float | None) -> tuple[str, str]:
    """Both to three decimals, or to as many more as it takes for the lower score to look lower."""
    if threshold is None:
        return f"{score:.3f}", ""
    places = next(
        (n for n in range(3, 17) if score >= threshold or round(score, n) < round(threshold, n)), 17
    )
    return f"{score:.{places}f}", f"{threshold:.{places}f}"
