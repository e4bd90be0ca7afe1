"""With the shipped bundle, a real radiograph gives the same findings however it was saved.

Lossless forms give the same pixels (test_read.py), so one stands for them all here.
"""

import pytest

from suremed.domain.case import Case
from suremed.imaging.read import parse_radiograph
from suremed.pipeline import Pipeline
from tests.imaging import forms

SAMPLE = ["MONOCHROME1", "JPEG baseline", "JPEG 2000 lossy", "PNG, RGBA", "JPEG, EXIF-rotated", *forms.CURVED]


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline.load()


@pytest.fixture(scope="module")
def radiograph(pipeline):
    original, pixels = forms.real_radiograph()
    return pixels, pipeline.analyse(Case([original]))


@pytest.mark.parametrize("form", SAMPLE)
def test_no_probability_moves_far(form, pipeline, radiograph, tmp_path):
    pixels, expected = radiograph
    image = parse_radiograph(forms.EVERY[form](pixels, tmp_path), form, "PA")
    assert forms.largest_gap(pipeline.analyse(Case([image])), expected) <= forms.MOST_GAP[form]
