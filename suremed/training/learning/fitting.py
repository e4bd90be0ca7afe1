"""Fits a site's correction and its thresholds to its signed reports."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from suremed.domain.observation import CONCEPTS, Concept, Urgency
from suremed.domain.vocabulary import FINDINGS
from suremed.training.calibration.bands import choose_thresholds
from suremed.training.calibration.probabilities import MIN_POSITIVES
from suremed.training.learning.reviews import Signed
from suremed.vision.site_head import SiteHead
from suremed.vision.specs import Calibration

_SLOPE_SPREAD, _SHIFT_SPREAD = 0.2, 1.5
"""Of the normal priors on how far each may move."""


def fit_site(
    signed: Signed, concepts: Mapping[Concept, Calibration]
) -> tuple[SiteHead, dict[Concept, Calibration]]:
    assessed = torch.tensor([concepts[concept].assessed for concept in CONCEPTS])
    head = _fit(signed)
    return head, _thresholds(head(signed.logits).sigmoid(), signed.labels, assessed, concepts)


@torch.enable_grad()
def _fit(signed: Signed) -> SiteHead:
    """Logistic regression that starts from the bundle's own logits, and moves as far as the data ask."""
    mean = signed.logits.mean(0)
    slope, shift = moves = [torch.zeros(len(CONCEPTS), requires_grad=True) for _ in range(2)]
    optimizer = torch.optim.LBFGS(moves, max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = signed.logits + _SLOPE_SPREAD * slope * (signed.logits - mean) + _SHIFT_SPREAD * shift
        total = functional.binary_cross_entropy_with_logits(logits, signed.labels, reduction="sum")
        total = total + sum(move.square().sum() for move in moves) / 2
        total.backward()
        return total

    optimizer.step(loss)
    head, steeper = SiteHead(), _SLOPE_SPREAD * slope
    head.load_state_dict({"slope": 1 + steeper, "shift": _SHIFT_SPREAD * shift - steeper * mean})
    return head.requires_grad_(False)


def _thresholds(
    probabilities: Tensor, labels: Tensor, assessed: Tensor, concepts: Mapping[Concept, Calibration]
) -> dict[Concept, Calibration]:
    """As in training, except that a critical concept's hedge never rises."""
    if labels[:, : len(FINDINGS)][:, assessed[: len(FINDINGS)]].sum() < MIN_POSITIVES:
        return dict(concepts)
    chosen = choose_thresholds(probabilities, labels, concepts)
    for concept in CONCEPTS:
        if concept.urgency is Urgency.CRITICAL and concepts[concept].possible < chosen[concept].possible:
            chosen[concept] = chosen[concept].model_copy(update={"possible": concepts[concept].possible})
    return chosen
