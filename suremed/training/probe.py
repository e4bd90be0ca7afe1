"""Fits the finding head's pooled probe by logistic regression."""

from collections.abc import Sequence
from pathlib import Path

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from suremed.training.cache import Source
from suremed.training.finding_step import label_matrix
from suremed.training.recipe import FindingSchedule
from suremed.training.studies import TrainingStudy
from suremed.vision.finding_head import PooledProbe

_MOST_STUDIES = 30_000
_COLLECTION_SCALE = 10.0
"""Makes a collection's offset cheap, so that its prevalence is not learnt from how its images look."""


def fit_probe(
    probe: PooledProbe, studies: Sequence[TrainingStudy], tokens: Source, settings: FindingSchedule
) -> None:
    """A study with no lateral takes the average one. The probe adds nothing for an average study."""
    studies = studies[:: 1 + len(studies) // _MOST_STUDIES]
    frontal = _standardised(_means([study.frontals[0] for study in studies], tokens))
    sources = sorted({study.example.source for study in studies})
    offsets = _COLLECTION_SCALE * torch.tensor(
        [[s.example.source == name for name in sources] for s in studies]
    )
    labels = label_matrix([study.example for study in studies])
    _fit(probe.weight[0], probe.bias[0], frontal, offsets, labels, settings.probe)

    paired = [row for row, study in enumerate(studies) if study.laterals and settings.laterals]
    both = frontal
    if len(paired) > 1:
        values, mean, spread = _standardised(_means([studies[row].laterals[0] for row in paired], tokens))
        lateral = torch.zeros_like(frontal[0]).index_copy(0, torch.tensor(paired), values)
        both = (
            torch.cat([frontal[0], lateral], 1),
            torch.cat([frontal[1], mean]),
            torch.cat([frontal[2], spread]),
        )
    _fit(probe.weight[1], probe.bias[1], both, offsets, labels, settings.probe)


def _means(paths: Sequence[Path], tokens: Source) -> Tensor:
    return torch.cat(
        [tokens(paths[start : start + 64]).float().mean(1).cpu() for start in range(0, len(paths), 64)]
    )


def _standardised(values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    mean, spread = values.mean(0), values.std(0).clamp_min(1e-3)
    return (values - mean) / spread, mean, spread


def _fit(
    weight: Tensor,
    bias: Tensor,
    features: tuple[Tensor, Tensor, Tensor],
    offsets: Tensor,
    labels: Tensor,
    c: float,
) -> None:
    """Fills `weight` and `bias` in place, with the standardisation folded in."""
    values, mean, spread = features
    inputs = torch.cat([values, offsets], dim=1)
    for index, column in enumerate(labels.T):
        known = ~column.isnan()
        if len(column[known].unique()) == 2:
            fitted = LogisticRegression(C=c, max_iter=300).fit(inputs[known].numpy(), column[known].numpy())
            slopes = torch.from_numpy(fitted.coef_[0, : len(mean)]).float() / spread
            weight[index, : len(mean)] = slopes
            bias[index] = -(slopes @ mean).item()
