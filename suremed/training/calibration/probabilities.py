"""How a study's logit is blended, what probability it stands for, and which concepts are assessed."""

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import brentq, minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from torch import Tensor

from suremed.datasets.example import Example
from suremed.domain.observation import CONCEPTS, Concept
from suremed.metrics.bootstrap import Bootstrap, Floats, Statistic
from suremed.metrics.clinical import auc
from suremed.training.studies import concept_matrix
from suremed.vision.estimator import Scores
from suremed.vision.specs import Blend, Calibration

MIN_POSITIVES = 20
MIN_AUC_BOUND = 0.65
_BLENDS = [
    Blend(queries=q, lateral=w) for q, w in itertools.product((0, 0.15, 0.3, 0.5, 0.75), (0, 0.2, 0.35, 0.5))
]
_SLOPE_SPREAD = 0.3
"""How far, as a share, a concept's slope may be expected to lie from that of all concepts together."""
_PRIOR_POSITIVES = 5
"""The prevalence in `train` counts for as much as this many positives in `val`."""


class Scored:
    """Studies with the image model's uncalibrated scores."""

    def __init__(self, examples: Sequence[Example], scores: Scores) -> None:
        self.examples, self.scores = examples, scores

    @cached_property
    def truth(self) -> Tensor:
        """(studies, concepts): 1, 0, or NaN where unknown."""
        return concept_matrix(self.examples)

    def of(self, source: str) -> Tensor:
        """A mask of one collection's studies."""
        return torch.tensor([example.source == source for example in self.examples])

    def sources(self, home: str) -> list[str]:
        return sorted({example.source for example in self.examples}, key=lambda name: (name != home, name))

    def __add__(self, other: "Scored") -> "Scored":
        joined = (torch.cat(pair) for pair in zip(self.scores, other.scores, strict=True))
        return Scored([*self.examples, *other.examples], Scores(*joined))


def choose_blend(val: Scored, home: str) -> Blend:
    """The best mean AUC over collections and concepts, each weighed by the root of its positives."""
    tests = [
        (rows, column, val.truth[rows, column].numpy())
        for source in val.sources(home)
        for column in range(len(CONCEPTS))
        if len(val.truth[rows := val.of(source) & ~val.truth[:, column].isnan(), column].unique()) == 2
    ]

    def merit(blend: Blend) -> float:
        logits = val.scores.blended(blend)
        return sum(
            truth.sum() ** 0.5 * roc_auc_score(truth, logits[rows, column]) for rows, column, truth in tests
        )

    return max(_BLENDS, key=merit)


def calibrate(
    val: Scored, test: Scored | None, train: Sequence[Example], blend: Blend, home: str
) -> dict[Concept, Calibration]:
    """Slopes are fitted on all of `val`, and intercepts put the probabilities at `home`'s prevalence.

    Whether a concept is assessed is judged on the first collection, home first, with enough positives:
    in `val` or, failing that, in `val` and `test` together.
    """
    logits, own = val.scores.blended(blend).double().numpy(), val.of(home).numpy()
    truth = val.truth.double().numpy()
    rates = _rates(truth[own], concept_matrix([e for e in train if e.source == home]).double().numpy())
    groups = np.array([val.sources(home).index(example.source) for example in val.examples])
    pools = val, val + test if test else val
    aucs = [(source, _aucs(pool, source, blend)) for source in val.sources(home) for pool in pools]
    columns = [(logits[:, column], truth[:, column], groups) for column in range(len(CONCEPTS))]
    usual = np.average([_slope(*each, 1, 3) for each in columns], weights=np.nansum(truth, 0) + 1e-6)
    calibrations = {}
    for column, concept in enumerate(CONCEPTS):
        slope = _slope(*columns[column], usual, _SLOPE_SPREAD * usual)
        measured = [(source, each[column]) for source, each in aucs if _enough(each[column])]
        source, area = measured[0] if measured else (None, aucs[1][1][column])
        bound = round(area.interval[0], 3) if source else None
        calibrations[concept] = Calibration(
            slope=round(slope, 4),
            intercept=round(_intercept(slope * logits[own, column], rates[column]), 4),
            assessed=bound is not None and bound > MIN_AUC_BOUND,
            auc_lower_bound=bound,
            positives=area.n,
            collection=source,
        )
    return calibrations


def _rates(val: Floats, train: Floats) -> Floats:
    """Each concept's prevalence in `val`, drawn towards `train`'s at `val`'s overall rate of disease."""
    positives, known = np.nansum(val, 0), (~np.isnan(val)).sum(0)
    usual = (np.nansum(train, 0) + 0.5) / ((~np.isnan(train)).sum(0) + 100)
    usual *= (positives.sum() + 1) / (usual @ known + 1)
    return np.minimum((positives + _PRIOR_POSITIVES) / (known + _PRIOR_POSITIVES / usual), 0.99)


def _slope(logits: Floats, truth: Floats, groups: NDArray[np.intp], usual: float, spread: float) -> float:
    """Logistic regression with an intercept for each collection, and a normal prior on the slope."""
    known = ~np.isnan(truth)
    logits, truth, groups = logits[known], truth[known], groups[known]
    if not truth.any():
        return usual

    def loss(values: Floats) -> float:
        fitted = values[0] * logits + values[1:][groups]
        prior = (values[0] - usual) ** 2 / (2 * spread**2) + (values[1:] ** 2).sum() / 200
        return float((np.logaddexp(0, fitted) - truth * fitted).sum() + prior)

    return max(0.05, float(minimize(loss, np.r_[1.0, np.zeros(groups.max() + 1)]).x[0]))


def _intercept(logits: Floats, rate: float) -> float:
    return float(brentq(lambda shift: expit(logits + shift).mean() - rate, -500, 500))


def _aucs(scored: Scored, source: str, blend: Blend) -> list[Statistic]:
    rows = scored.of(source)
    bootstrap = Bootstrap([example.patient for example in scored.examples if example.source == source])
    truth, logits = scored.truth[rows].numpy(), scored.scores.blended(blend)[rows].numpy()
    return [auc(truth[:, column], logits[:, column], bootstrap) for column in range(len(CONCEPTS))]


def _enough(measured: Statistic) -> bool:
    return measured.n >= MIN_POSITIVES and not np.isnan(measured.value)
