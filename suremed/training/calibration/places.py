"""When the image model is sure enough of a side, a zone, a severity or a kind of device to name it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional

from suremed.datasets.example import Example
from suremed.domain.observation import CONCEPTS, Concept, Device, Part, Severity, Zone
from suremed.domain.vocabulary import Side
from suremed.metrics.bootstrap import Floats
from suremed.training.calibration.probabilities import Scored
from suremed.vision.estimator import ZONES, calibrated, catheter_margin, halves_of, side_logits
from suremed.vision.finding_head import SIDES
from suremed.vision.specs import Blend, Calibration, Geometry

_LEVELS, _MILD_LEVELS, _MARGINS = np.arange(50, 100) / 100, np.arange(20, 100) / 100, np.arange(2, 12) / 2
_LEAST_CASES, _LEAST_OF_A_CONCEPT = 15, 5
_SIDE_AGREEMENT, _MOST_SWAPPED, _RIGHT_WAY = 0.5, 0.08, 0.7
_ZONE_AGREEMENT = 0.8
_MILD_AGREEMENT, _SEVERITY_AUC = 0.9, 0.7
_DEVICE_AGREEMENT = 0.9
_BOTH = SIDES.index(Side.BILATERAL)
_MILD = (Severity.MINIMAL, Severity.MILD)

Calibrations = Mapping[Concept, Calibration]


class _Sides(NamedTuple):
    """A row for each coded side of a finding that the model sees. A device's side is where it enters."""

    halves: Tensor
    truth: Tensor
    columns: Tensor
    at_home: Tensor

    @classmethod
    def of(cls, scored: Scored, blend: Blend, calibrations: Calibrations, home: str) -> "_Sides":
        probabilities = calibrated(scored.scores.blended(blend), calibrations).sigmoid()
        cases = [
            (row, column, SIDES.index(side))
            for row, column in _noticed(scored, probabilities, calibrations)
            if CONCEPTS[column].part is not Part.DEVICES
            and (side := scored.examples[row].side(CONCEPTS[column]))
        ]
        rows, columns, truth = torch.tensor(cases, dtype=torch.long).view(-1, 3).T
        halves = halves_of(scored.scores.frontal, calibrations)[rows, columns].double()
        return cls(halves, truth, columns, scored.of(home)[rows])

    def where(self, wanted: Tensor) -> "_Sides":
        return _Sides(*(part[wanted] for part in self))

    def among(self, concepts: Sequence[Concept]) -> "_Sides":
        return self.where(torch.isin(self.columns, torch.tensor([CONCEPTS.index(c) for c in concepts])))


def choose_sides(
    train: Scored, val: Scored, blend: Blend, calibrations: Calibrations, home: str
) -> tuple[Geometry, dict[Concept, float]]:
    """One rule for all concepts is fitted on `train`, and `val` says from what confidence it may speak.

    A concept may use it only if its own cases mostly lean the right way. Reports are better than boxes at
    telling one side from both, so the rule is fitted to `home` where that has enough.
    """
    known, unseen = (_Sides.of(scored, blend, calibrations, home) for scored in (train, val))
    single = known.where(known.truth != _BOTH)
    leans_right = single.halves[:, 0] > single.halves[:, 1]
    right_way = leans_right == (single.truth == SIDES.index(Side.RIGHT))
    trusted = _mostly_right(single.columns, right_way, _RIGHT_WAY)
    known, unseen = known.among(trusted), unseen.among(trusted)
    if known.at_home.sum() >= _LEAST_CASES:
        known = known.where(known.at_home)

    def geometry(values: Sequence[float]) -> Geometry:
        return Geometry(side_gain=values[0], both_gain=values[1], both_bias=values[2])

    def loss(values: Sequence[float]) -> float:
        logits = side_logits(known.halves, geometry(values))
        errors = functional.cross_entropy(logits, known.truth, reduction="sum")
        return errors.item() + sum(value**2 for value in values) / 8

    fitted = geometry(minimize(loss, [1.0, 0.0, 0.0]).x.round(4).tolist())
    confidence, choice = side_logits(unseen.halves, fitted).softmax(1).max(1)
    swapped = (choice != unseen.truth) & (choice != _BOTH) & (unseen.truth != _BOTH)
    agrees = choice == unseen.truth
    level = _lowest_level(confidence, (agrees, _SIDE_AGREEMENT), (~swapped, 1 - _MOST_SWAPPED))
    return fitted, dict.fromkeys(trusted, level) if level else {}


def choose_zones(
    val: Scored, probabilities: Tensor, calibrations: Calibrations, shares: Tensor
) -> dict[Concept, float]:
    """`shares` are (studies, outputs, zones), and NaN where the lungs were not found."""
    cases = []
    for row, column in _noticed(val, probabilities, calibrations):
        zones = val.examples[row].zones(CONCEPTS[column])
        coded = {Zone.UPPER if zone is Zone.APICAL else zone for zone in zones}
        if coded.intersection(ZONES) and not shares[row, column].isnan().any():
            cases.append((row, column, int(ZONES[int(shares[row, column].argmax())] in coded)))
    if len(cases) < _LEAST_CASES:
        return {}
    rows, columns, right = torch.tensor(cases).T
    share = shares[rows, columns].amax(1)
    level = _lowest_level(share, (right, _ZONE_AGREEMENT))
    named = share >= (level or 1)
    return dict.fromkeys(_mostly_right(columns[named], right[named]), level) if level else {}


def choose_mild(
    examples: Sequence[Example], probabilities: Tensor, calibrations: Calibrations
) -> dict[Concept, float]:
    """The probability below which a drafted finding was nearly always graded mild, if there is one.

    The encoder never learnt a severity, so `train` can serve here as well as `val`.
    """
    limits = {}
    for column, concept in enumerate(CONCEPTS):
        severities = [(row, o.severity) for row, e in enumerate(examples) for o in e.of(concept)[:1]]
        grades = [(row, severity in _MILD) for row, severity in severities if severity]
        if not calibrations[concept].assessed or len(grades) < _LEAST_CASES:
            continue
        rows, mild = torch.tensor(grades).T
        scores = probabilities[rows, column]
        rarer = min(mild.sum(), (1 - mild).sum())
        if rarer < _LEAST_OF_A_CONCEPT or roc_auc_score(mild, -scores) < _SEVERITY_AUC:
            continue
        drafted = scores >= calibrations[concept].lowest
        if level := _lowest_level(1 - scores[drafted], (mild[drafted], _MILD_AGREEMENT), levels=_MILD_LEVELS):
            limits[concept] = round(1 - level, 2)
    return limits


def choose_device_margin(
    val: Scored, logits: Tensor, probabilities: Tensor, calibrations: Calibrations
) -> float | None:
    """`logits` are the blended ones, with all outputs."""
    cases = [
        (row, Device.CATHETER in kinds, Device.IMPLANT in kinds)
        for row, column in _noticed(val, probabilities, calibrations)
        if CONCEPTS[column] is Concept.SUPPORT_DEVICES
        and (kinds := {o.detail for o in val.examples[row].of(Concept.SUPPORT_DEVICES)} - {None})
    ]
    if not cases:
        return None
    rows, catheter, implant = torch.tensor(cases).T
    margin = catheter_margin(logits[rows])
    right = torch.where(margin > 0, catheter, implant)
    return _lowest_level(margin.abs(), (right, _DEVICE_AGREEMENT), levels=_MARGINS, least=_LEAST_OF_A_CONCEPT)


def _noticed(val: Scored, probabilities: Tensor, calibrations: Calibrations) -> list[tuple[int, int]]:
    """The study and concept of each true finding that is at least half way to being drafted."""
    found = [calibrations[concept] for concept in CONCEPTS]
    bars = torch.tensor([each.lowest / 2 if each.assessed else torch.inf for each in found])
    return [(row, column) for row, column in ((val.truth == 1) & (probabilities >= bars)).nonzero().tolist()]


def _lowest_level(
    confidence: Tensor, *demands: tuple[Tensor, float], levels: Floats = _LEVELS, least: int = _LEAST_CASES
) -> float | None:
    """The lowest confidence from which each demand is met: an outcome, and the share that must have it."""
    for level in levels:
        named = confidence >= level
        if named.sum() >= least and all(outcome[named].float().mean() >= share for outcome, share in demands):
            return float(level)
    return None


def _mostly_right(columns: Tensor, right: Tensor, share: float = 0.75) -> list[Concept]:
    own = {CONCEPTS[column]: right[columns == column].float() for column in columns.unique().tolist()}
    return [c for c, cases in own.items() if len(cases) >= _LEAST_OF_A_CONCEPT and cases.mean() >= share]
