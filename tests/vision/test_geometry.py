import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from suremed.vision.anatomy import anatomy_of
from suremed.vision.estimator import band_of, side_logits, zone_shares
from suremed.vision.heads import REGIONS, film_regions, pool
from suremed.vision.specs import Calibration, Geometry


def outlines(right=(10, 20, 45, 80), left=(55, 20, 90, 80), heart=(35, 50, 75, 80)):
    """Each organ is a box of left, top, right and bottom, in hundredths."""
    logits = torch.full((3, 100, 100), -9.0)
    for organ, (x0, y0, x1, y1) in zip(logits, (right, left, heart), strict=True):
        organ[y0:y1, x0:x1] = 9
    return logits


def test_the_ratio_is_the_hearts_width_over_the_lungs_and_a_speck_does_not_count():
    specked = outlines()
    specked[2, 2:4, 2:4] = 9
    assert anatomy_of(specked).cardiothoracic_ratio == pytest.approx(40 / 80, abs=0.005)


@pytest.mark.parametrize(
    "fault",
    [
        {"right": (0, 20, 45, 80)},
        {"left": (55, 20, 90, 45)},
        {"right": (55, 20, 90, 80), "left": (10, 20, 45, 80)},
        {"heart": (45, 50, 60, 80)},
    ],
    ids=["off the film", "half hidden", "mirrored", "implausible"],
)
def test_outlines_that_cannot_be_trusted_give_no_ratio(fault):
    assert anatomy_of(outlines(**fault)).cardiothoracic_ratio is None


def test_a_missing_organ_gives_no_anatomy():
    assert anatomy_of(outlines(heart=(0, 0, 0, 0))) is None


@given(st.integers(0, 2**31))
def test_the_odds_of_the_two_halves_add_up_to_the_whole(seed):
    patches = 5 * torch.randn(2, 3, 16, generator=torch.Generator().manual_seed(seed))
    whole, right, left, *_ = pool(patches, film_regions(patches)).unbind(-1)
    torch.testing.assert_close(torch.logaddexp(right, left), whole, atol=1e-4, rtol=0)


def test_the_films_lower_left_is_the_patients_right_lower_zone():
    patches = torch.full((1, 10, 10), -9.0)
    patches[0, 7, 2] = 5
    regional = dict(
        zip(REGIONS, pool(patches.view(1, 1, -1), film_regions(patches.view(1, 1, -1)))[0, 0], strict=True)
    )
    assert regional["right"] > regional["left"] + 5
    assert zone_shares(patches.flatten(1), anatomy_of(outlines()))[0].tolist() == pytest.approx(
        [0, 0, 1], abs=0.01
    )


@given(st.floats(-9, 9), st.floats(-9, 9))
def test_neither_side_is_favoured(right, left):
    geometry = Geometry(side_gain=1.3, both_gain=0.4, both_bias=1)
    one, mirror = side_logits(torch.tensor([[right, left], [left, right]]), geometry)
    assert one.tolist() == mirror[[1, 0, 2]].tolist()


def test_each_threshold_opens_its_band():
    found = Calibration(assessed=True, stated=0.5, possible=0.2, floor=0.05)
    assert [band_of(p, found) for p in (0.04, 0.05, 0.2, 0.5)] == ["denied", "open", "possible", "stated"]
    assert band_of(0.01, found.model_copy(update={"floor": None})) == "not assessed"
    assert band_of(0.99, Calibration()) == "not assessed"
