import numpy as np
import pytest
import torch

from suremed.datasets.example import Example
from suremed.model.finding_head import FindingLogits, calibrated
from suremed.training.calibration import HeldOut, best_threshold, calibrate_findings
from suremed.training.studies import Study
from suremed.vocabulary import FINDINGS

CLEAR, GUESSED, FEW = FINDINGS[:3]


def test_a_finding_is_assessed_only_on_enough_evidence_and_is_calibrated():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 2, 2000)
    truth = rng.random(2000) < 1 / (1 + np.exp(-odds))
    logits = torch.zeros(2000, len(FINDINGS))
    logits[:, 0], logits[:, 1] = torch.tensor(3 * odds + 2), torch.tensor(rng.normal(size=2000))
    logits[:19, 2] = 5
    studies = [
        Study(
            Example(str(i), "a", str(i), "val", (), labels={CLEAR: bool(y), GUESSED: bool(y), FEW: i < 19}),
            (),
            (),
        )
        for i, y in enumerate(truth)
    ]
    found = calibrate_findings(
        HeldOut(studies, FindingLogits(logits, torch.zeros(2000, len(FINDINGS), 3))), "a"
    )
    assert [finding for finding, calibration in found.items() if calibration.assessed] == [CLEAR]
    assert np.abs(calibrated(logits, found)[:, 0].sigmoid().numpy() - 1 / (1 + np.exp(-odds))).max() < 0.05


def test_the_threshold_falls_between_the_classes():
    probabilities = torch.linspace(0, 1, 200)[:, None]
    threshold = best_threshold(probabilities, (probabilities > 0.3).float(), torch.tensor([True]))
    assert threshold == pytest.approx(0.3, abs=0.05)
