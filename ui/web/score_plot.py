"""Where things go in the plot of scores against both thresholds.

The plot is a small SVG template, since matplotlib takes too long to follow a slider.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from suremed.result import PriorSentence

_LEFT, _RIGHT = 160, 420


@dataclass(frozen=True)
class ScorePlot:
    points: list[tuple[int, PriorSentence]]
    """The scored sentences, with their numbers as the page shows them."""
    tau: float
    tau_high: float
    ticks: list[float]

    def x(self, score: float) -> float:
        """In the SVG's own units."""
        share = (score - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def plot_scores(sentences: Sequence[PriorSentence], tau: float, tau_high: float) -> ScorePlot | None:
    """None if no sentence has a score. The axis covers every score and both thresholds."""
    candidates = enumerate((sentence for sentence in sentences if sentence.findings), start=1)
    points = [(number, sentence) for number, sentence in candidates if sentence.similarity is not None]
    if not points:
        return None
    values = [0, tau, tau_high, *(sentence.similarity or 0 for _, sentence in points)]
    step = next(step for step in (0.1, 0.2, 0.5) if max(values) - min(values) <= 5 * step)
    first, last = math.floor(min(values) / step - 0.1), math.ceil(max(values) / step + 0.1)
    return ScorePlot(points, tau, tau_high, [round(index * step, 1) for index in range(first, last + 1)])
