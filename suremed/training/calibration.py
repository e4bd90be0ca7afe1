"""Probabilities and thresholds, chosen on studies that the image model was not fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from suremed.model.finding_head import SIDES, FindingLogits
from suremed.model.manifest import FindingCalibration
from suremed.training.finding_step import label_matrix
from suremed.training.studies import Study
from suremed.vocabulary import FINDINGS, Finding

MIN_POSITIVES = 20
MIN_AUC_BOUND = 0.65
_SIDE_AGREEMENT = 0.9
_RESAMPLES = 500
_GRID = np.arange(2, 91) / 100


class HeldOut(NamedTuple):
    """Raw logits, each from a model that was not fitted to its study."""

    studies: list[Study]
    logits: FindingLogits

    def where(self, keep: Sequence[bool]) -> "HeldOut":
        rows = [row for row, kept in enumerate(keep) if kept]
        return HeldOut(
            [self.studies[row] for row in rows], FindingLogits(*(part[rows] for part in self.logits))
        )

    @property
    def labels(self) -> Tensor:
        return label_matrix([study.example for study in self.studies])


def calibrate_findings(held_out: HeldOut, home: str) -> dict[Finding, FindingCalibration]:
    """Platt scaling on the `home` collection, and whether each finding counts as assessed.

    That is judged on the first collection, home first, with enough positives.
    """
    names = sorted(
        {study.example.source for study in held_out.studies}, key=lambda name: (name != home, name)
    )
    parts = {name: held_out.where([s.example.source == name for s in held_out.studies]) for name in names}
    labels = {name: part.labels for name, part in parts.items()}
    calibrations = {}
    for index, finding in enumerate(FINDINGS):
        columns = {
            name: _known(parts[name].logits.present[:, index], labels[name][:, index]) for name in names
        }
        slope, intercept = _platt(*columns[names[0]])
        judge = next((name for name, (_, y) in columns.items() if MIN_POSITIVES <= y.sum() < len(y)), None)
        bound = round(auc_lower_bound(*columns[judge]), 3) if judge else None
        calibrations[finding] = FindingCalibration(
            slope=slope,
            intercept=intercept,
            assessed=bound is not None and bound > MIN_AUC_BOUND,
            auc_lower_bound=bound,
            positives=int(columns[judge or names[0]][1].sum()),
            collection=judge,
            side_confidence=_side_confidence(parts[names[0]], index),
        )
    return calibrations


def auc_lower_bound(scores: NDArray[np.floating], truth: NDArray[np.bool_]) -> float:
    """The lower end of a 95% bootstrap interval."""
    rng = np.random.default_rng(0)
    positives, negatives = scores[truth], scores[~truth]
    count = len(positives)
    aucs = []
    for _ in range(_RESAMPLES):
        ranks = rankdata(
            np.concatenate([rng.choice(positives, count), rng.choice(negatives, len(negatives))])
        )
        aucs.append((ranks[:count].mean() - (count + 1) / 2) / len(negatives))
    return float(np.quantile(aucs, 0.025))


def best_threshold(
    probabilities: Tensor, labels: Tensor, eligible: Tensor, already: Tensor | None = None
) -> float:
    """The threshold with the best micro F1, smoothed over its neighbours because `val` is small.

    All are (studies, findings). Only `eligible` entries can pass it; `already` are positive regardless.
    """
    known, truth = ~labels.isnan(), labels == 1
    scores = []
    for threshold in _GRID:
        chosen = (probabilities >= threshold) & eligible
        chosen = (chosen if already is None else chosen | already) & known
        scores.append(2 * int((chosen & truth).sum()) / max(int(chosen.sum() + truth.sum()), 1))
    kernel = np.exp(-0.5 * (np.log(_GRID[:, None] / _GRID) / 0.2) ** 2) / _GRID
    return float(_GRID[np.argmax(kernel @ scores / kernel.sum(1))])


def _known(scores: Tensor, labels: Tensor) -> tuple[NDArray[np.floating], NDArray[np.bool_]]:
    known = ~labels.isnan()
    return scores[known].numpy(), labels[known].bool().numpy()


def _platt(scores: NDArray[np.floating], truth: NDArray[np.bool_]) -> tuple[float, float]:
    if truth.all() or not truth.any():
        return 1.0, 0.0
    fitted = LogisticRegression().fit(scores[:, None], truth)
    return round(float(fitted.coef_[0, 0]), 4), round(float(fitted.intercept_[0]), 4)


def _side_confidence(held_out: HeldOut, index: int) -> float | None:
    """The lowest confidence from which the predicted side agreed with the coded one nine times in ten."""
    coded = held_out.where([FINDINGS[index] in study.example.sides for study in held_out.studies])
    truth = torch.tensor([SIDES.index(study.example.sides[FINDINGS[index]]) for study in coded.studies])
    confidence, choice = coded.logits.side[:, index].softmax(-1).max(-1)
    for level in np.arange(50, 100) / 100:
        stated = confidence >= level
        if stated.sum() >= MIN_POSITIVES and (choice == truth)[stated].float().mean() >= _SIDE_AGREEMENT:
            return float(level)
    return None
