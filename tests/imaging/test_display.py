"""Orientation, shutters, padding and the older ways of storing bits."""

import numpy as np
import pytest

from suremed.imaging.read import parse_radiograph
from tests.imaging.files import dataset, dicom, encode, phantom

CLEAN = parse_radiograph(dicom(), "clean").pixels


def shown(data):
    return parse_radiograph(data, "film").pixels


@pytest.mark.parametrize(
    ("orientation", "store"),
    [
        ("L F", np.asarray),
        ("R F", np.fliplr),
        ("L H", np.flipud),
        ("RP HA", lambda pixels: np.rot90(pixels, 2)),
        ("F R", np.rot90),
        ("H L", lambda pixels: np.rot90(pixels, -1)),
        ("A F", np.asarray),
        ("L L", np.asarray),
    ],
)
def test_the_patient_stands_upright_with_the_left_on_the_right(orientation, store):
    data = dicom(store(phantom()).copy(), PatientOrientation=orientation.split(), PixelSpacing=[0.1, 0.2])
    image = parse_radiograph(data, "film")
    np.testing.assert_array_equal(image.pixels, CLEAN)
    assert image.spacing == ((0.1, 0.2) if store(phantom()).shape == CLEAN.shape else (0.2, 0.1))


EDGES = {"LeftVertical": 11, "RightVertical": 90, "UpperHorizontal": 11, "LowerHorizontal": 106}
CORNERS = [11, 11, 11, 90, 106, 90, 106, 11]


@pytest.mark.parametrize("polarity", ["MONOCHROME2", "MONOCHROME1"])
@pytest.mark.parametrize(
    "elements",
    [
        {"ShutterShape": "RECTANGULAR"} | {f"Shutter{edge}Edge": at for edge, at in EDGES.items()},
        {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": CORNERS},
        {"PixelPaddingValue": 65535},
        {"PixelPaddingValue": 60000, "PixelPaddingRangeLimit": 65535},
    ],
)
def test_what_is_no_part_of_the_picture_is_black_and_takes_none_of_its_range(elements, polarity):
    stored = phantom() if polarity == "MONOCHROME2" else 4095 - phantom()
    film = dataset(
        np.pad(stored, 10, constant_values=65535), 16, PhotometricInterpretation=polarity, **elements
    )
    np.testing.assert_allclose(shown(encode(film)), np.pad(CLEAN, 10), atol=1)


def test_a_circular_shutter_is_centred_by_row_and_column():
    pixels = shown(
        dicom(ShutterShape="CIRCULAR", CenterOfCircularShutter=[61, 31], RadiusOfCircularShutter=20)
    )
    assert np.argwhere(pixels).mean(0) == pytest.approx([60, 30], abs=0.5)


@pytest.mark.parametrize(("high", "shift"), [(15, 4), (13, 2), (15, 0)])
def test_stored_bits_are_found_under_the_high_bit_unless_it_is_plainly_wrong(high, shift):
    np.testing.assert_array_equal(shown(dicom(PixelData=(phantom() << shift).tobytes(), HighBit=high)), CLEAN)


def test_full_length_pixels_that_are_still_tagged_422():
    luma = (phantom() >> 4).astype(np.uint8)
    film = dataset(
        np.dstack([luma, *[np.full_like(luma, 128)] * 2]), 8, PhotometricInterpretation="YBR_FULL_422"
    )
    np.testing.assert_allclose(shown(encode(film)), CLEAN, atol=700)
