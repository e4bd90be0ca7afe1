import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from suremed.domain.vocabulary import FINDINGS
from suremed.training.recipe import TokenWeights
from suremed.training.tsl import SentenceWeights, raw_weight, tsl_loss

COMMON, MIDDLING, RARE = FINDINGS[:3]


def test_eq_6_at_its_edges():
    frequency = {COMMON: 20_000, MIDDLING: 8_000, RARE: 7_999}
    sentences = [[COMMON], [MIDDLING], [RARE], [COMMON, RARE], []]
    assert [raw_weight(s, frequency, 20_000, 8_000) for s in sentences] == [1.0, 1.5, 2.0, 2.0, 0.0]


def test_eqs_7_and_8_with_tiers_scaled_to_the_data():
    # A hundredth of MIMIC-CXR: T1 = 200 and T2 = 80. M = 2, so w = 0.1 + 0.9 × raw / 2.
    weights = SentenceWeights(TokenWeights(), {COMMON: 210, MIDDLING: 100, RARE: 5}, 2228)
    assert [weights(s) for s in ([], [COMMON], [MIDDLING], [RARE])] == pytest.approx([0.1, 0.55, 0.775, 1.0])


def test_m_is_the_largest_weight_that_occurs():
    weights = SentenceWeights(TokenWeights(), {COMMON: 210, MIDDLING: 100}, 2228)
    assert [weights([COMMON]), weights([MIDDLING])] == pytest.approx([0.7, 1.0])


def test_eqs_9_to_11_by_hand():
    # CE = 6/3 = 2; key = (1 + 2 + 0.3)/3 = 1.1; 2 + 2 × 1.1.
    assert tsl_loss(torch.tensor([1.0, 2, 3]), torch.tensor([1, 1, 0.1]), 2).item() == pytest.approx(4.2)


@given(st.dictionaries(st.sampled_from(FINDINGS), st.integers(0, 500)), st.sets(st.sampled_from(FINDINGS)))
def test_weights_stay_between_alpha_and_one(frequency, sentence):
    assert 0.1 <= SentenceWeights(TokenWeights(), frequency, 2000)(sentence) <= 1 + 1e-9
