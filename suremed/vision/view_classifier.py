"""The view classifier: a small network on the encoder's summary of an image."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from suremed.domain.vocabulary import View

VIEWS = tuple(View)
_NOVELTY_WEIGHT = 60.0
"""Novelty starts to count at 0.8 of its limit, and at the limit outweighs all but the surest verdict."""


class ViewLogits(NamedTuple):
    view: Tensor
    """(batch, 4), in the order of `View`."""
    rotation: Tensor
    """(batch, 4): quarter turns anticlockwise from upright."""
    inverted: Tensor
    """(batch,)."""


class ViewClassifier(nn.Module):
    """Tells view, rotation and polarity, and what is no chest radiograph.

    No training set has every kind of wrong image. So besides the class `OTHER`, an image counts as
    other when its summary lies far from all the chest radiographs that were seen in training.
    """

    mean: Tensor
    spread: Tensor
    whitening: Tensor
    novelty_limit: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(width, 256), nn.GELU(), nn.Linear(256, len(VIEWS) + 4 + 1)
        )
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.register_buffer("whitening", torch.zeros(width, width))
        self.register_buffer("novelty_limit", torch.tensor(torch.inf))

    def forward(self, summary: Tensor) -> ViewLogits:
        logits = self.layers((summary - self.mean) / self.spread)
        return ViewLogits(logits[:, : len(VIEWS)], logits[:, len(VIEWS) : -1], logits[:, -1])

    def novelty(self, summary: Tensor) -> Tensor:
        """Mahalanobis distance from chest radiographs, scaled to about 1 for a typical one."""
        return (((summary - self.mean) / self.spread) @ self.whitening).square().mean(1).sqrt()

    def fit_novelty(self, chests: Tensor, judged: Tensor) -> None:
        """Learn how chest radiographs' summaries (images, width) vary in the features `judged`, a mask."""
        self.mean.copy_(chests.mean(0))
        self.spread.copy_(chests.std(0).clamp_min(1e-3))
        variances, axes = torch.linalg.eigh(((chests - self.mean) / self.spread)[:, judged].T.cov().double())
        whitening = axes / ((variances.clamp_min(0) + 0.01) * judged.float().mean()).sqrt()
        self.whitening[judged, : len(axes)] = whitening.float()

    def view_probabilities(self, summary: Tensor) -> Tensor:
        """(batch, 4), with novelty counted towards `OTHER`."""
        logits = self(summary).view
        logits[:, VIEWS.index(View.OTHER)] += (
            _NOVELTY_WEIGHT * (self.novelty(summary) / self.novelty_limit - 0.8).relu()
        )
        return logits.softmax(1)
