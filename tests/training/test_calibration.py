import numpy as np
import pytest
import torch

from suremed.datasets.example import Example
from suremed.domain.observation import CONCEPTS, Concept, Observation
from suremed.domain.vocabulary import Side
from suremed.training.calibration.bands import best_threshold, choose_bands
from suremed.training.calibration.places import choose_sides
from suremed.training.calibration.probabilities import Scored, calibrate
from suremed.vision.estimator import Scores, calibrated, hedging_thresholds
from suremed.vision.heads import OUTPUTS, REGIONS
from suremed.vision.specs import Blend, Calibration

CLEAR, GUESSED, FEW = Concept.PLEURAL_EFFUSION, Concept.LUNG_OPACITY, Concept.EDEMA
BLEND = Blend(queries=0)


def studies(seed, count=2000, sided=True):
    """With the true odds of `CLEAR`, which the model gives too steeply."""
    rng = np.random.default_rng(seed)
    odds = rng.normal(-2, 2, count)
    truth, on_right = rng.random(count) < 1 / (1 + np.exp(-odds)), rng.random(count) < 0.5
    frontal = torch.zeros(count, len(OUTPUTS), len(REGIONS))
    frontal[:, OUTPUTS.index(CLEAR)] = torch.tensor(2 * odds + 2)[:, None]
    frontal[:, OUTPUTS.index(CLEAR), 1] += torch.tensor(rng.normal(size=count) + sided * (4 * on_right - 2))
    frontal[:, OUTPUTS.index(GUESSED), 0] = torch.tensor(rng.normal(size=count))
    frontal[:19, OUTPUTS.index(FEW), 0] = 5
    examples = [
        Example(
            f"{seed}-{i}",
            "a",
            f"{seed}-{i}",
            "val",
            (),
            labels={CLEAR: bool(y), GUESSED: bool(y), FEW: i < 19},
            observations=(Observation(concept=CLEAR, side=Side.RIGHT if on_right[i] else Side.LEFT),)
            * bool(y),
        )
        for i, y in enumerate(truth)
    ]
    return Scored(examples, Scores(torch.zeros(count, 13), frontal, frontal[..., 0])), odds


def fitted(val, test=None):
    found = calibrate(val, test, val.examples, BLEND, "a")
    return found, calibrated(val.scores.blended(BLEND), found).sigmoid()


def test_a_concept_is_assessed_only_on_enough_evidence_and_is_calibrated():
    val, odds = studies(0)
    found, probabilities = fitted(val)
    assert [concept for concept, calibration in found.items() if calibration.assessed] == [CLEAR]
    assert np.abs(probabilities[:, CONCEPTS.index(CLEAR)].numpy() - 1 / (1 + np.exp(-odds))).max() < 0.05


def test_test_studies_can_show_a_rare_concept_assessed_and_change_nothing_else():
    val, test = studies(0, 400)[0], studies(1, 400)[0]
    (alone, before), (pooled, after) = fitted(val), fitted(val, test)
    assert (alone[FEW].assessed, pooled[FEW].assessed, pooled[CLEAR]) == (False, True, alone[CLEAR])
    assert torch.equal(before, after)


def test_the_bands_hold_on_new_studies():
    val, new = studies(0)[0], studies(1)[0]
    found, probabilities = fitted(val)
    bands, column = choose_bands(val, probabilities, found, "a")[CLEAR], CONCEPTS.index(CLEAR)
    scores, truth = calibrated(new.scores.blended(BLEND), found).sigmoid()[:, column], new.truth[:, column]
    assert 0 < bands.floor <= bands.possible <= bands.stated >= 0.5
    assert (scores[truth == 1] < bands.floor).float().mean() == pytest.approx(0.1, abs=0.04)
    assert truth[scores >= bands.stated].mean() > 0.65


@pytest.mark.parametrize("sided", [True, False])
def test_a_side_may_be_named_only_by_a_model_that_can_tell_it(sided):
    val = studies(0, sided=sided)[0]
    train = studies(1, sided=sided)[0]
    assert list(choose_sides(train, val, BLEND, fitted(val)[0], "a")[1]) == [CLEAR] * sided


def test_the_threshold_falls_between_the_classes():
    probabilities = torch.linspace(0, 1, 200)[:, None]
    threshold = best_threshold(probabilities, (probabilities > 0.3).float(), torch.tensor([True]))
    assert threshold == pytest.approx(0.3, abs=0.05)


def test_only_a_studys_likeliest_finding_faces_the_lower_threshold():
    found = {c: Calibration(assessed=c != FEW, possible=0.3, leading=0.1) for c in CONCEPTS}
    probabilities = torch.zeros(len(CONCEPTS), dtype=torch.float64)
    columns = [CONCEPTS.index(concept) for concept in (CLEAR, GUESSED, FEW)]
    probabilities[columns] = probabilities.new_tensor([0.2, 0.15, 0.25])
    assert hedging_thresholds(probabilities, found)[columns].tolist() == [0.1, 0.3, 0.3]
