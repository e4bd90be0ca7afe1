import numpy as np
import pytest
import torch

from suremed.domain.case import Radiograph
from suremed.domain.vocabulary import View
from suremed.vision.view_classifier import VIEWS, ViewClassifier
from suremed.vision.view_repair import repair_view


def repaired(tag, probabilities, override=None):
    image = Radiograph("a.png", np.zeros((2, 2), np.uint16), tag)
    return repair_view(image, dict(zip(View, probabilities, strict=True)), 0.9, override)


@pytest.mark.parametrize(
    ("tag", "probabilities", "view", "reason"),
    [
        ("PA", (0.9, 0.1, 0, 0), View.PA, "tag confirmed"),
        ("LL", (0.5, 0.45, 0.05, 0), View.PA, "tag overruled"),
        ("PA", (0.2, 0.8, 0, 0), View.PA, "tag kept, though the image may be AP"),
        (None, (0.1, 0.1, 0.8, 0), View.LATERAL, "tag missing"),
        ("LAO", (0.1, 0.1, 0.8, 0), View.LATERAL, "tag not recognised"),
        ("PA", (0.4, 0, 0, 0.6), View.OTHER, "not a chest radiograph"),
    ],
)
def test_a_tag_is_overruled_only_with_confidence(tag, probabilities, view, reason):
    repair = repaired(tag, probabilities)
    assert (repair.tagged, repair.repaired, repair.reason) == (tag, view, reason)


def test_the_reader_wins_and_the_prediction_is_kept():
    repair = repaired("PA", (0.99, 0.01, 0, 0), View.AP)
    assert (repair.repaired, repair.predicted, repair.confidence) == (View.AP, View.PA, 0.01)


def test_an_image_unlike_any_chest_is_other_whatever_the_network_says():
    torch.manual_seed(0)
    classifier, chests = ViewClassifier(8).eval(), torch.randn(500, 8)
    classifier.fit_novelty(chests, torch.arange(8) >= 2)
    classifier.novelty_limit.fill_(3)
    classifier.layers[-1].bias.data[VIEWS.index(View.PA)] = 50
    probabilities = classifier.view_probabilities(torch.stack([chests[0], chests[0] + 10]))
    assert [VIEWS[index] for index in probabilities.argmax(1)] == [View.PA, View.OTHER]
