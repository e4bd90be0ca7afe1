"""A scale of scores. The plots are small SVG templates, since matplotlib cannot follow a slider."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    left: int
    right: int

    @classmethod
    def covering(cls, scores: Sequence[float], left: int, right: int) -> Self:
        low, high = min(scores), max(scores)
        step = next((step for step in (0.05, 0.1) if high - low <= 10 * step), 0.2)
        first, last = math.floor(low / step - 0.1), math.ceil(high / step + 0.1)
        return cls([round(index * step, 2) for index in range(first, last + 1)], left, right)

    @property
    def span(self) -> tuple[float, float]:
        """For a slider. Scores are cosines."""
        return max(-1, self.ticks[0]), min(1, self.ticks[-1])

    def x(self, score: float) -> float:
        """In the SVG's own units. A value beyond the scale is put at its end."""
        share = min(1, max(0, (score - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])))
        return round(self.left + share * (self.right - self.left), 1)


def told_apart(score: float, threshold: float | None) -> tuple[str, str]:
    """Both to three decimals, or to as many more as it takes for the lower score to look lower."""
    if threshold is None:
        return f"{score:.3f}", ""
    places = next(
        (n for n in range(3, 17) if score >= threshold or round(score, n) < round(threshold, n)), 17
    )
    return f"{score:.{places}f}", f"{threshold:.{places}f}"
