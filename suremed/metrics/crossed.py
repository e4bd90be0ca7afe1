"""Estimates whose intervals allow for both readers and cases, as random samples of each.

The variance is the one clustered by reader, plus what clustering by case adds to that of single reads.
Its degrees of freedom are Hillis's (2007) for the Obuchowski-Rockette model.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

LEAST_READERS, LEAST_CASES = 3, 5


class Value(NamedTuple):
    """One number from one read, such as its seconds, or whether it had a finding."""

    reader: str
    case: int
    value: float


class Figure(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None
    """At 95%. None where there is too little data."""
    n: int
    """How many values lie behind it."""


def mean(values: Sequence[Value], least: float = -math.inf) -> Figure:
    """The interval stops at `least`, such as 0 for a time or a count."""
    if not values:
        return Figure(None, None, 0)
    estimate = float(np.mean([each.value for each in values]))
    spread = _spread([values], [1]) if _enough(values) else None
    return Figure(estimate, spread and spread.around(estimate, least), len(values))


def share(values: Sequence[Value]) -> Figure:
    """For values of 0 and 1: Wilson's interval at their effective number, which holds near either end."""
    if not _enough(values):
        return mean(values)
    p, spread = float(np.mean([each.value for each in values])), _spread([values], [1])
    cases = len({each.case for each in values})
    size = min(len(values), p * (1 - p) / spread.variance) if spread else cases
    t = stdtrit(spread.freedom if spread else cases - 1, 0.975)
    return Figure(p, wilson(p, size, t), len(values))


def wilson(p: float, size: float, t: float = 1.959964) -> tuple[float, float]:
    """The interval of a share `p` of `size` independent trials; by default at 95%."""
    centre, half = p + t**2 / (2 * size), t * math.sqrt(p * (1 - p) / size + t**2 / (4 * size**2))
    low, high = (min(1.0, max(0.0, float(end / (1 + t**2 / size)))) for end in (centre - half, centre + half))
    return low, high


def difference(one: Sequence[Value], other: Sequence[Value], limit: float = math.inf) -> Figure:
    """The mean of `one` less that of `other`. The interval stops at ±`limit`, which is 1 for shares."""
    if not (one and other):
        return Figure(None, None, len(one) + len(other))
    estimate = float(np.mean([each.value for each in one]) - np.mean([each.value for each in other]))
    spread = _spread([one, other], [1, -1]) if _enough(one) and _enough(other) else None
    return Figure(estimate, spread and spread.around(estimate, -limit, limit), len(one) + len(other))


def kappa(ratings: NDArray[np.bool_]) -> Figure:
    """Fleiss's, for (cases, readers). Its variances are by the jackknife over each."""
    cases, readers = ratings.shape
    estimate = _fleiss(ratings) if cases and readers > 1 else math.nan
    if math.isnan(estimate):
        return Figure(None, None, cases)
    if readers < LEAST_READERS or min(ratings.any(1).sum(), (~ratings).any(1).sum()) < LEAST_CASES:
        return Figure(estimate, None, cases)
    by_reader = _jackknife(lambda left_out: _fleiss(np.delete(ratings, left_out, 1)), readers)
    by_case = _jackknife(lambda left_out: _fleiss(np.delete(ratings, left_out, 0)), cases)
    spread = _Spread.of(by_reader, by_case, readers, cases)
    return Figure(estimate, spread and spread.around(estimate, -1, 1), cases)


class _Spread(NamedTuple):
    variance: float
    freedom: float

    @classmethod
    def of(cls, by_reader: float, from_cases: float, readers: int, cases: int) -> "_Spread | None":
        """None where the values do not vary, which in a small sample says nothing of how they might."""
        variance = by_reader + from_cases
        if not variance > 1e-12:
            return None
        return cls(variance, min(cases - 1, (readers - 1) * (variance / max(by_reader, 1e-12)) ** 2))

    def around(self, estimate: float, least: float, most: float = math.inf) -> tuple[float, float]:
        half = float(stdtrit(self.freedom, 0.975) * math.sqrt(self.variance))
        return max(least, estimate - half), min(most, estimate + half)


def _enough(values: Sequence[Value]) -> bool:
    readers, cases = {each.reader for each in values}, {each.case for each in values}
    return len(readers) >= LEAST_READERS and len(cases) >= LEAST_CASES


def _spread(groups: Sequence[Sequence[Value]], contrast: Sequence[int]) -> _Spread | None:
    """Of a weighted sum of the groups' means."""
    values = [each for group in groups for each in group]
    numbers = (np.array([each.value for each in group], float) for group in groups)
    influences = np.concatenate([w * (y - y.mean()) / len(y) for w, y in zip(contrast, numbers, strict=True)])
    readers, cases = (np.unique([each[at] for each in values], return_inverse=True)[1] for at in (0, 1))
    reads = np.unique(readers * len(values) + cases, return_inverse=True)[1]

    def clustered(clusters: NDArray[np.intp]) -> float:
        """The sandwich variance, with the usual correction for few clusters."""
        sums, count = np.bincount(clusters, influences), len(values)
        return float(sums @ sums * len(sums) / (len(sums) - 1) * (count - 1) / (count - len(groups)))

    by_reader, by_case, by_read = map(clustered, (readers, cases, reads))
    return _Spread.of(by_reader, max(0.0, by_case - by_read), readers.max() + 1, cases.max() + 1)


def _fleiss(ratings: NDArray[np.bool_]) -> float:
    if ratings.all() or not ratings.any():
        return math.nan
    yes, rate, readers = ratings.sum(1), ratings.mean(), ratings.shape[1]
    return float(1 - np.mean(yes * (readers - yes)) / (readers * (readers - 1) * rate * (1 - rate)))


def _jackknife(without: Callable[[int], float], count: int) -> float:
    return float((count - 1) * np.var([without(left_out) for left_out in range(count)]))
