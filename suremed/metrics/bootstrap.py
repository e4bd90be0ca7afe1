"""Bootstrap intervals that resample patients, since one patient's studies are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
RESAMPLES = 1000


@dataclass(frozen=True)
class Statistic:
    """`samples[0]` is the figure on the data as they are; the rest are on resamples. NaN is undefined."""

    samples: Floats
    n: int
    """How many things it counts over: studies, sentences or positives."""

    @property
    def value(self) -> float:
        return float(self.samples[0])

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval."""
        low, high = np.percentile(self.samples[~np.isnan(self.samples)], [2.5, 97.5])
        return float(low), float(high)

    def __sub__(self, other: "Statistic") -> "Statistic":
        """A paired difference, when both come from one `Bootstrap`."""
        return Statistic(self.samples - other.samples, self.n)


class Bootstrap:
    """Seeded resamples of some studies, held as the number of times that each is drawn."""

    def __init__(self, patients: Sequence[str]) -> None:
        distinct, patient_of = np.unique(np.array(patients), return_inverse=True)
        count = len(distinct)
        drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self.weights: Floats = np.vstack([np.ones(count), drawn])[:, patient_of]
        """(1 + RESAMPLES, studies); the first row is all ones."""

    def total(self, values: ArrayLike) -> Floats:
        """Sum (studies, ...) over each resample."""
        return self.weights @ np.asarray(values, dtype=float)

    def ratio(self, numerators: ArrayLike, denominators: ArrayLike) -> Statistic:
        """The ratio of two sums, each given study by study."""
        whole = self.total(denominators)
        return Statistic(divide(self.total(numerators), whole), int(whole[0]))

    def share(self, outcomes: Sequence[Sequence[float]]) -> Statistic:
        """The share of true outcomes, or the mean of numbers. Each study gives any number of them."""
        return self.ratio([sum(each) for each in outcomes], [len(each) for each in outcomes])


def divide(numerator: Floats, denominator: Floats) -> Floats:
    """NaN where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def average(statistics: Sequence[Statistic], *, weighted: bool = False) -> Statistic:
    """The mean of those that are defined; `weighted` weighs each by its `n`."""
    samples = np.array([statistic.samples for statistic in statistics]).reshape(-1, 1 + RESAMPLES)
    weights = np.array([s.n if weighted else 1 for s in statistics]).reshape(-1, 1) * ~np.isnan(samples)
    mean = divide((np.nan_to_num(samples) * weights).sum(axis=0), weights.sum(axis=0))
    return Statistic(mean, sum(s.n for s in statistics if not np.isnan(s.value)))
