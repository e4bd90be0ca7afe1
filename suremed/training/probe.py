"""Fits the finding head's pooled probe by logistic regression."""

from collections.abc import Sequence
from pathlib import Path

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from suremed.training.cache import Features
from suremed.training.recipe import FindingSchedule
from suremed.training.studies import TrainingStudy, label_matrix
from suremed.vision.finding_head import PooledProbe

_MOST_STUDIES = 30_000
_COLLECTION_SCALE = 10.0
"""Makes a collection's offset cheap, so that its prevalence is not learnt from how its images look."""


def fit_probe(
    probe: PooledProbe, studies: Sequence[TrainingStudy], features: Features, settings: FindingSchedule
) -> None:
    """A study with no lateral takes the average one. The probe adds nothing for an average study."""
    studies = studies[:: 1 + len(studies) // _MOST_STUDIES]
    sources = sorted({study.example.source for study in studies})
    offsets = torch.tensor([[study.example.source == name for name in sources] for study in studies])
    labels = label_matrix([study.example for study in studies])
    frontal = _standardised([study.frontals for study in studies], features)
    laterals = [study.laterals for study in studies if settings.laterals]
    both = [frontal, _standardised(laterals, features)] if sum(map(bool, laterals)) > 1 else [frontal]
    for weight, bias, views in zip(probe.weight, probe.bias, ([frontal], both), strict=True):
        values, mean, spread = (torch.cat(part, -1) for part in zip(*views, strict=True))
        inputs = torch.cat([values, _COLLECTION_SCALE * offsets], dim=1)
        for index, column in enumerate(labels.T):
            known = ~column.isnan()
            if len(column[known].unique()) == 2:
                regression = LogisticRegression(C=settings.probe, max_iter=300)
                regression.fit(inputs[known].numpy(), column[known].numpy())
                slopes = torch.from_numpy(regression.coef_[0, : len(mean)]).float() / spread
                weight[index, : len(mean)] = slopes  # with the standardisation folded in
                bias[index] = -(slopes @ mean).item()


def _standardised(images: Sequence[Sequence[Path]], features: Features) -> tuple[Tensor, Tensor, Tensor]:
    """Each study's first image as its mean token, or zeros for none; and the mean and spread taken out."""
    rows = [row for row, paths in enumerate(images) if paths]
    chunks = ([images[row][0] for row in rows[at : at + 64]] for at in range(0, len(rows), 64))
    pooled = torch.cat([features(chunk).tokens.mean(1).cpu() for chunk in chunks])
    mean, spread = pooled.mean(0), pooled.std(0).clamp_min(1e-3)
    values = torch.zeros(len(images), len(mean))
    values[rows] = (pooled - mean) / spread
    return values, mean, spread
