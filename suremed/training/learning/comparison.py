"""Two bundles' findings beside those of reports that neither has learnt from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from suremed.domain.observation import Concept
from suremed.domain.vocabulary import FINDINGS
from suremed.metrics import clinical
from suremed.metrics.bootstrap import Bootstrap, Floats, Statistic
from suremed.vision.estimator import hedging_thresholds
from suremed.vision.specs import Calibration

CALIBRATION, F1 = "Calibration error", "F1 of the drafted findings"


class Verdicts(NamedTuple):
    """One bundle on some studies."""

    probabilities: Tensor
    """(studies, concepts)."""
    concepts: Mapping[Concept, Calibration]


@dataclass(frozen=True)
class Comparison:
    studies: int
    figures: dict[str, tuple[Statistic, Statistic]]
    """The current bundle's, then the new one's."""

    @property
    def verdict(self) -> str:
        error, f1 = (new - current for current, new in (self.figures[CALIBRATION], self.figures[F1]))
        if error.value < 0 and f1.value >= 0:
            sure = "" if f1.interval[0] > 0 else ", though its gain in F1 may be chance"
            return f"The new bundle is better calibrated with no loss of F1{sure}."
        return "The new bundle is no better calibrated than the current one, or its F1 is not shown to hold."

    def table(self) -> str:
        rows = [
            f"| On {self.studies} held-out studies (95% intervals) | Current | New | Change |",
            "|---|---|---|---|",
        ]
        rows += [
            f"| {name} | {cell(current)} | {cell(new)} | {cell(new - current)} |"
            for name, (current, new) in self.figures.items()
        ]
        return "\n".join([*rows, "", self.verdict])


def compare(patients: Sequence[str], truth: Floats, current: Verdicts, new: Verdicts) -> Comparison:
    """Over the 13 findings. `truth` is as in `metrics.clinical`, and a hedged finding counts as drafted."""
    bootstrap = Bootstrap(patients)

    def figures(verdicts: Verdicts) -> tuple[Statistic, Statistic]:
        found = [verdicts.concepts[Concept(finding)] for finding in FINDINGS]
        assessed = np.array([each.assessed for each in found])
        probabilities = verdicts.probabilities[:, : len(FINDINGS)].double().cpu().numpy()
        thresholds = hedging_thresholds(verdicts.probabilities, verdicts.concepts)
        drafted = assessed & (verdicts.probabilities >= thresholds)[:, : len(FINDINGS)].cpu().numpy()
        return (
            clinical.calibration_error(truth[:, assessed], probabilities[:, assessed], bootstrap),
            clinical.micro(truth, drafted.astype(float), bootstrap)["F1"],
        )

    errors, scores = zip(figures(current), figures(new), strict=True)
    return Comparison(len(patients), {CALIBRATION: errors, F1: scores})


def cell(figure: Statistic) -> str:
    if math.isnan(figure.value):  # no finding was signed or drafted
        return "undefined"
    return "{:.3f} ({:.3f} to {:.3f})".format(figure.value, *figure.interval)
