"""Probabilities and thresholds, chosen on studies that the image model was not fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from suremed.evaluation.bootstrap import Bootstrap, Statistic
from suremed.evaluation.clinical import auc
from suremed.model.finding_head import SIDES, FindingLogits
from suremed.model.manifest import FindingCalibration
from suremed.training.finding_step import label_matrix
from suremed.training.studies import Study
from suremed.vocabulary import FINDINGS, Finding

MIN_POSITIVES = 20
MIN_AUC_BOUND = 0.65
_SIDE_AGREEMENT = 0.9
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
    names = sorted({s.example.source for s in held_out.studies}, key=lambda name: (name != home, name))
    parts = [held_out.where([s.example.source == name for s in held_out.studies]) for name in names]
    aucs = dict(zip(names, map(_aucs, parts), strict=True))
    labels, calibrations = parts[0].labels, {}
    for index, finding in enumerate(FINDINGS):
        slope, intercept = _platt(parts[0].logits.present[:, index], labels[:, index])
        judge = next((name for name in names if _enough(aucs[name][index])), None)
        bound = round(aucs[judge][index].interval[0], 3) if judge else None
        calibrations[finding] = FindingCalibration(
            slope=slope,
            intercept=intercept,
            assessed=bound is not None and bound > MIN_AUC_BOUND,
            auc_lower_bound=bound,
            positives=aucs[judge or home][index].n,
            collection=judge,
            side_confidence=_side_confidence(parts[0], index),
        )
    return calibrations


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


def _aucs(held_out: HeldOut) -> list[Statistic]:
    bootstrap = Bootstrap([study.example.patient for study in held_out.studies])
    columns = zip(held_out.labels.T.numpy(), held_out.logits.present.T.numpy(), strict=True)
    return [auc(truth, scores, bootstrap) for truth, scores in columns]


def _enough(measured: Statistic) -> bool:
    return measured.n >= MIN_POSITIVES and not np.isnan(measured.value)


def _platt(scores: Tensor, labels: Tensor) -> tuple[float, float]:
    known = ~labels.isnan()
    if len(labels[known].unique()) < 2:
        return 1.0, 0.0
    fitted = LogisticRegression().fit(scores[known, None].numpy(), labels[known].numpy())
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
