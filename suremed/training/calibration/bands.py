"""Each concept's two thresholds and its floor."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from suremed.domain.observation import CONCEPTS, NEEDS_ACTION, Concept, Urgency
from suremed.domain.vocabulary import FINDINGS
from suremed.training.calibration.probabilities import Scored
from suremed.vision.specs import Calibration

_GRID = np.arange(2, 91) / 100
_STATED_PRECISION, _LEAST_STATED = 0.8, 10
_MOST_SILENT = 0.2
"""The share of studies with a finding whose draft may have none."""
_CRITICAL_ALARMS = 0.01
"""The share of films without a critical finding on which it is hedged all the same."""
_MOST_MISSED, _FLOOR_POSITIVES = 0.1, 10
"""A critical finding may be missed only half as often."""
_LEAST_CLEARED = 0.4
"""A floor that clears fewer of the normal films than this is no use, unless the finding is critical."""


def choose_bands(
    val: Scored, probabilities: Tensor, calibrations: Mapping[Concept, Calibration], home: str
) -> dict[Concept, Calibration]:
    own = val.of(home)
    chosen = choose_thresholds(probabilities[own], val.truth[own], calibrations)
    normal = own & (val.truth[:, : len(FINDINGS)] != 1).all(1)
    for column, concept in enumerate(CONCEPTS):
        if not calibrations[concept].assessed:
            continue
        scores, critical = probabilities[:, column], concept.urgency is Urgency.CRITICAL
        possible = chosen[concept].possible
        if critical:
            alarms = scores[own & (val.truth[:, column] != 1)].quantile(1 - _CRITICAL_ALARMS)
            possible = _short(min(possible, alarms.item()))
        floor = _floor(val, scores, column, home, _MOST_MISSED / 2 if critical else _MOST_MISSED)
        if floor and not critical and (scores[normal] < floor).float().mean() < _LEAST_CLEARED:
            floor = None
        floor = floor and _short(min(floor, possible, chosen[concept].leading or 1))
        chosen[concept] = chosen[concept].model_copy(update={"possible": possible, "floor": floor})
    return chosen


def choose_thresholds(
    probabilities: Tensor, labels: Tensor, calibrations: Mapping[Concept, Calibration]
) -> dict[Concept, Calibration]:
    """There is seldom enough data to give each finding thresholds of its own, so the 13 choose together.

    The other concepts are not worth a hedge, unless they call for action.
    """
    findings, labels = probabilities[:, : len(FINDINGS)], labels[:, : len(FINDINGS)]
    assessed = torch.tensor([calibrations[Concept(finding)].assessed for finding in FINDINGS])
    stated = _stated_threshold(findings[:, assessed], labels[:, assessed])
    hedged = min(stated, best_threshold(findings, labels, assessed))
    lowest = _short(min(hedged, _audible(findings * assessed, labels)))

    def bands(concept: Concept) -> dict[str, float | None]:
        if concept.finding == concept and concept.urgency is not Urgency.CRITICAL:
            return {"possible": hedged, "leading": lowest}
        worth_it = concept.finding or concept.urgency in NEEDS_ACTION
        return {"possible": lowest if worth_it else stated}

    return {
        concept: found.model_copy(update={"stated": stated} | bands(concept)) if found.assessed else found
        for concept, found in calibrations.items()
    }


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


def _stated_threshold(probabilities: Tensor, labels: Tensor) -> float:
    """From even odds up, until enough of what is stated is right, or too little is left to tell."""
    for threshold in _GRID[_GRID >= 0.5]:
        right = labels[(probabilities >= threshold) & ~labels.isnan()]
        if len(right) < _LEAST_STATED or right.mean() >= _STATED_PRECISION:
            break
    return float(threshold)


def _audible(probabilities: Tensor, labels: Tensor) -> float:
    """The highest threshold that leaves few studies with a finding without any."""
    loudest = probabilities[(labels == 1).any(1)].amax(1)
    return max(float(_GRID[0]), loudest.quantile(_MOST_SILENT).item()) if len(loudest) else 1.0


def _floor(val: Scored, probabilities: Tensor, column: int, home: str, missed: float) -> float | None:
    """It must hold in every collection that has enough positives to tell."""
    positives = (probabilities[val.of(source) & (val.truth[:, column] == 1)] for source in val.sources(home))
    floors = [
        p.quantile(missed, interpolation="lower").item() for p in positives if len(p) >= _FLOOR_POSITIVES
    ]
    return min(floors, default=None)


def _short(value: float) -> float:
    return float(f"{value:.3g}")
