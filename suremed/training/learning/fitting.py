"""Fits a site's correction and its thresholds, by cross-validation within the reports to learn from."""

import zlib
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from suremed.observation import CONCEPTS, Concept, Urgency
from suremed.training.calibration.bands import choose_thresholds
from suremed.training.calibration.probabilities import MIN_POSITIVES
from suremed.training.learning.reviews import Signed
from suremed.vision.site_head import SiteHead
from suremed.vision.specs import Calibration
from suremed.vocabulary import FINDINGS

SPREADS = (0.0, 0.01, 0.02, 0.04)
"""Of the normal prior on each standardised feature's weight. At 0, only the calibration moves."""
_SLOPE_SPREAD, _SHIFT_SPREAD = 0.2, 1.5
_FOLDS = 5


def fit_site(
    signed: Signed, concepts: Mapping[Concept, Calibration], spreads: Sequence[float] = SPREADS
) -> tuple[SiteHead, dict[Concept, Calibration]]:
    assessed = torch.tensor([concepts[concept].assessed for concept in CONCEPTS])
    unseen = {spread: _out_of_fold(signed, spread) for spread in spreads}

    def loss(spread: float) -> float:
        losses = functional.binary_cross_entropy_with_logits(unseen[spread], signed.labels, reduction="none")
        return losses[:, assessed].sum().item()

    best = min(spreads, key=loss)
    return _fit(signed, best), _thresholds(unseen[best].sigmoid(), signed.labels, assessed, concepts)


@torch.no_grad()
def _out_of_fold(signed: Signed, spread: float) -> Tensor:
    folds = torch.tensor([zlib.crc32(f"fold {patient}".encode()) % _FOLDS for patient in signed.patients])
    logits = signed.inputs[:, : len(CONCEPTS)].clone()
    for fold in folds.unique() if len(folds.unique()) > 1 else ():
        logits[folds == fold] = _fit(signed.where((folds != fold).tolist()), spread)(
            signed.inputs[folds == fold]
        )
    return logits


@torch.enable_grad()
def _fit(signed: Signed, spread: float) -> SiteHead:
    """Logistic regression that starts from the bundle's own logits, and moves as far as the data ask."""
    count = len(CONCEPTS)
    mean, scale = signed.inputs.mean(0), signed.inputs.std(0).clamp_min(1e-3)
    own, standard = signed.inputs[:, :count], (signed.inputs - mean) / scale
    slope, shift, weights = moves = [
        torch.zeros(size, requires_grad=True) for size in (count, count, (count, len(mean)))
    ]
    optimizer = torch.optim.LBFGS(moves, max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = own + _SLOPE_SPREAD * slope * (own - mean[:count]) + _SHIFT_SPREAD * shift
        logits = logits + spread * standard @ weights.T if spread else logits
        total = functional.binary_cross_entropy_with_logits(logits, signed.labels, reduction="sum")
        total = total + sum(move.square().sum() for move in moves) / 2
        total.backward()
        return total

    optimizer.step(loss)
    with torch.no_grad():
        head, diagonal = SiteHead(len(mean) - count), torch.eye(count, len(mean))
        moved = spread * weights / scale + _SLOPE_SPREAD * slope[:, None] * diagonal
        head.load_state_dict({"weight": diagonal + moved, "bias": _SHIFT_SPREAD * shift - moved @ mean})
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
