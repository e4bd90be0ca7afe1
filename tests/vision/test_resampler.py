import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import gelu

from suremed.vision.resampler import Projection, Resampled, Resampler
from suremed.vision.specs import ResamplerSpec

SPEC = ResamplerSpec(queries=13, heads=1, hidden=3, dropout=0.0)


def standardised(values):
    values = torch.as_tensor(values)
    return (values - values.mean()) / values.std(correction=0)


@pytest.fixture
def plain():
    """Width 4, every matrix the identity and every bias zero."""
    resampler = Resampler(SPEC, 4).eval().requires_grad_(False)
    for view in (resampler.frontal, resampler.lateral):
        view.attention.in_proj_weight.copy_(torch.eye(4).repeat(3, 1))
        for layer in (view.attention.out_proj, view.residual[0]):
            layer.weight.copy_(torch.eye(4))
            layer.bias.zero_()
        view.attention.bias_k.zero_()
        view.attention.bias_v.zero_()
    resampler.queries.copy_(torch.tensor([2 * math.log(5), 2 * math.log(3), 0, 0]))
    return resampler


def test_eq_3_by_hand(plain):
    # Scores q·k/√4 are ln 5 and ln 3, and 0 for the two added keys: weights 5/10 and 3/10.
    result = plain(torch.eye(4)[None, :2], None)
    assert result.attention[0, 0].tolist() == pytest.approx([0.5, 0.3])
    assert result.frontal[0, 0].tolist() == pytest.approx(
        (2 * standardised([0.5, 0.3, 0, 0])).tolist(), abs=1e-3
    )


def test_eq_4_queries_the_lateral_with_the_frontal_tokens(plain):
    result = plain(torch.eye(4)[None, :2], torch.eye(4)[None, [0, 3]])
    first, _, _, last = (result.frontal[0, 0] / 2).exp().tolist()
    total = first + last + 2
    expected = 2 * standardised([first / total, 0, 0, last / total])
    assert result.lateral[0, 0].tolist() == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.parametrize("has_lateral", [True, False])
def test_eq_5_joins_the_views_on_the_feature_axis(has_lateral):
    projection = Projection(SPEC, 3, 3).requires_grad_(False)
    for layer in (projection.frontal[0], projection.frontal[2], projection.lateral[0], projection.lateral[2]):
        layer.weight.copy_(torch.eye(3))
        layer.bias.zero_()
    projection.fusion[0].weight.copy_(torch.cat([torch.eye(3), 2 * torch.eye(3)], dim=1))
    projection.fusion[0].bias.zero_()
    frontal, lateral = torch.tensor([1.0, 2, 4]), torch.tensor([3.0, 0, 1])
    fused = projection(
        Resampled(frontal[None, None], lateral[None, None], torch.tensor([has_lateral]), None, None)
    )
    expected = standardised(standardised(gelu(frontal)) + 2 * has_lateral * standardised(gelu(lateral)))
    assert fused.shape == (1, 1, 3)
    assert fused[0, 0].tolist() == pytest.approx(expected.tolist(), abs=1e-3)


@given(st.integers(1, 20), st.integers(1, 20), st.integers(0, 99))
def test_any_number_of_tokens_in_any_order_gives_the_same_queries(frontals, laterals, seed):
    torch.manual_seed(seed)
    resampler = Resampler(SPEC, 4).eval()
    frontal, lateral = torch.randn(1, frontals, 4), torch.randn(1, laterals, 4)
    one, other = resampler(frontal, lateral), resampler(frontal.flip(1), lateral.flip(1))
    assert one.lateral.shape == (1, 13, 4)
    assert torch.allclose(one.lateral, other.lateral, atol=1e-3)


def test_a_lateral_reaches_only_its_own_study():
    resampler = Resampler(SPEC, 4).eval()
    frontal, lateral = torch.randn(2, 5, 4), torch.randn(1, 5, 4)
    both = resampler(frontal, lateral, torch.tensor([False, True]))
    assert not both.lateral[0].any()
    assert torch.allclose(both.lateral[1], resampler(frontal[1:], lateral).lateral[0], atol=1e-4)


@given(st.integers(0, 1000))
@torch.no_grad()
def test_absorbing_a_standardisation_keeps_the_output(seed):
    torch.manual_seed(seed)
    resampler = Resampler(SPEC, 4).eval()
    mean, spread, tokens = 3 * torch.randn(4), torch.rand(4) + 0.5, torch.randn(2, 1, 5, 4)
    trained = resampler(*((tokens - mean) / spread))
    for view in (resampler.frontal, resampler.lateral):
        view.absorb(mean, spread)
    served = resampler(*tokens)
    for part in ("frontal", "lateral", "attention"):
        assert torch.allclose(getattr(served, part), getattr(trained, part), atol=1e-3)
