"""Every form of one radiograph reads as the same picture."""

import datetime
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.data import get_testdata_file

from suremed.imaging.read import parse_radiograph, read_radiograph
from tests.imaging import forms
from tests.imaging.files import compressed, dataset, dicom, encode, item, lut, phantom, picture

STORED = phantom()
NEGATIVE = forms.TOP - STORED
EXPECTED = (STORED - STORED.min()) / np.ptp(STORED)


def shown(data):
    return parse_radiograph(data, "image").pixels / 65535


def assert_phantom(data, within=1e-4):
    np.testing.assert_allclose(shown(data), EXPECTED, atol=within)


def in_stored_order(data):
    """The displayed value of each distinct stored value, ascending."""
    return shown(data).flat[np.unique(STORED, return_index=True)[1]]


@pytest.mark.parametrize("form", forms.EXACT)
def test_a_lossless_form_gives_the_same_pixels(form, tmp_path):
    assert_phantom(forms.EXACT[form](STORED, tmp_path))


@pytest.mark.parametrize("form", forms.ROUNDED)
def test_a_lossy_form_gives_nearly_the_same_pixels(form, tmp_path):
    assert np.abs(shown(forms.ROUNDED[form](STORED, tmp_path)) - EXPECTED).mean() < 0.02


@pytest.mark.parametrize("form", forms.CURVED)
def test_a_window_or_table_changes_the_contrast_and_clips_nothing(form, tmp_path):
    data = forms.CURVED[form](STORED, tmp_path)
    assert np.abs(shown(data) - EXPECTED).max() > 0.002
    assert (np.diff(in_stored_order(data)) > 0).all()


@given(
    centre=st.integers(-9000, 9000), width=st.integers(-10, 9000), slope=st.sampled_from([-10, -1, 0.5, 2])
)
def test_no_window_loses_or_reorders_values(centre, width, slope):
    data = dicom(
        STORED if slope > 0 else NEGATIVE, WindowCenter=centre, WindowWidth=width, RescaleSlope=slope
    )
    assert (np.diff(in_stored_order(data)) > 0).all()


def test_monochrome1_is_windowed_before_it_is_inverted():
    data = dicom(NEGATIVE, PhotometricInterpretation="MONOCHROME1", WindowCenter=1000, WindowWidth=1000)
    np.testing.assert_allclose(shown(data), shown(dicom(WindowCenter=3095, WindowWidth=1000)), atol=1e-4)


def test_an_inverse_presentation_shape_does_not_invert_twice():
    data = dicom(NEGATIVE, PhotometricInterpretation="MONOCHROME1", PresentationLUTShape="INVERSE")
    assert_phantom(data)
    assert parse_radiograph(data, "image").warnings == ()


def test_a_contradictory_presentation_shape_is_overruled_with_a_warning():
    data = dicom(PresentationLUTShape="INVERSE")
    assert_phantom(data)
    assert "invert" in parse_radiograph(data, "image").warnings[0]


def test_a_voi_table_wins_over_a_window():
    assert_phantom(dicom(VOILUTSequence=lut(np.arange(4096)), WindowCenter=2000, WindowWidth=100))


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(lut(np.arange(4096), bits=16), id="declares more bits than it uses"),
        pytest.param(lut(np.arange(4096), bits=8), id="declares fewer"),
        pytest.param(lut(np.arange(65536), entries=0), id="0 entries means 65536"),
        pytest.param(lut(np.arange(4096), entries=5000), id="declares more entries than it has"),
    ],
)
def test_a_voi_table_is_read_by_its_data(table):
    assert_phantom(dicom(VOILUTSequence=table))


def test_values_beyond_a_voi_table_take_its_end_entries():
    by_table = shown(dicom(VOILUTSequence=lut(np.arange(1001), first=1000)))
    np.testing.assert_allclose(by_table, shown(dicom(WindowCenter=1500, WindowWidth=1000)), atol=1e-4)


def test_a_voi_table_may_start_below_zero():
    bent = np.arange(4096) ** 2 // 256
    data = dicom(forms.signed(STORED), VOILUTSequence=lut(bent, first=65536 - 2048))
    np.testing.assert_allclose(shown(data), shown(dicom(VOILUTSequence=lut(bent))), atol=1e-4)


def test_a_voi_table_may_invert():
    assert_phantom(dicom(NEGATIVE, VOILUTSequence=lut(forms.TOP - np.arange(4096))))


def test_the_first_of_several_decimal_windows_applies():
    several = dicom(WindowCenter=["2047.0", "400"], WindowWidth=["1000.0", "400"])
    np.testing.assert_array_equal(shown(several), shown(dicom(WindowCenter=2047, WindowWidth=1000)))


def test_a_window_that_is_no_number_is_ignored():
    assert_phantom(dicom(WindowCenter="2047.5", WindowWidth=100).replace(b"2047.5", b"2047,5"))


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.JPEGLSLossless], ids=["JPEG 2000", "JPEG-LS"])
def test_an_unsigned_stream_of_signed_13_bit_values_is_sign_extended(syntax):
    image = dataset(forms.signed(STORED).view(np.uint16) & 0x1FFF, 13)
    image.compress(syntax)
    image.PixelRepresentation = 1
    assert_phantom(encode(image))


def test_bits_stored_may_exceed_the_streams_precision():
    image = dataset(STORED * 4, 14)
    image.compress(uid.JPEG2000Lossless)
    image.BitsStored, image.HighBit = 16, 15
    assert_phantom(encode(image))


def test_an_overlay_in_the_unused_bits_is_masked():
    image = dataset()
    image.PixelData = (STORED | np.eye(*STORED.shape, dtype=np.uint16) << 15).tobytes()
    assert_phantom(encode(image))


def test_a_palette_colour_dicom_is_looked_up():
    tables = {}
    for colour in ("Red", "Green", "Blue"):
        tables[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tables[f"{colour}PaletteColorLookupTableData"] = (
            (257 * np.arange(255, -1, -1)).astype("<u2").tobytes()
        )
    indices = (NEGATIVE >> 4).astype(np.uint8)
    assert_phantom(dicom(indices, 8, PhotometricInterpretation="PALETTE COLOR", **tables), within=0.01)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation_leaves_the_side_marker_at_the_top_left(orientation, format):
    rows, columns = np.nonzero(shown(forms.turned(forms.grey(STORED), orientation, format)) > 0.93)
    assert rows.max() < 20 and columns.max() < 20


def test_transparent_pixels_are_black():
    image = forms.grey(STORED).convert("RGBA")
    image.paste((255, 255, 255, 0), (70, 0, 80, 96))
    assert not shown(picture(image))[:, 70:].any()


def test_the_first_of_several_frames_is_used_with_a_warning():
    frames = dataset(NumberOfFrames=2)
    frames.PixelData += NEGATIVE.tobytes()
    pages = picture(STORED, "TIFF", save_all=True, append_images=[Image.fromarray(NEGATIVE)])
    for data in (encode(frames), compressed(frames, uid.JPEGLSLossless), pages):
        assert_phantom(data)
        assert parse_radiograph(data, "image").warnings == ("only the first frame is used",)


def test_a_for_processing_image_has_a_warning():
    (warning,) = parse_radiograph(dicom(PresentationIntentType="FOR PROCESSING"), "image").warnings
    assert "FOR PROCESSING" in warning


@pytest.mark.parametrize("name", ["IM0001", "image.png", "image.txt"])
def test_content_decides_the_format(name, tmp_path):
    (tmp_path / name).write_bytes(dicom())
    assert read_radiograph(tmp_path / name).header.patient_id == "P1"


def test_a_dicom_file_whose_preamble_is_a_tiff_header_is_dicom():
    assert parse_radiograph(b"II*\0" + dicom()[4:], "image").header.patient_id == "P1"


@pytest.mark.parametrize("name", ["CT_small.dcm", "MR_small.dcm", "US1_UNCR.dcm", "examples_ybr_color.dcm"])
def test_other_modalities_are_no_error(name):
    assert np.ptp(read_radiograph(Path(get_testdata_file(name))).pixels) == 65535


def test_the_header_is_read_in_the_files_character_set():
    data = dicom(SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Test", StudyTime="093005.25")
    header = parse_radiograph(data, "image").header
    assert header.patient_name == "Müller^Test"
    assert header.study_time == datetime.datetime(2025, 3, 1, 9, 30, 5)


@pytest.mark.parametrize(
    ("date", "time", "expected"),
    [
        ("2025.03.01", "09:30", datetime.datetime(2025, 3, 1, 9, 30)),
        ("20250301", "99", datetime.datetime(2025, 3, 1)),
        ("00000000", "0930", None),
        ("", "", None),
    ],
)
def test_odd_dates_and_times_are_no_error(date, time, expected):
    with pydicom.config.disable_value_validation():
        data = dicom(StudyDate=date, StudyTime=time)
    assert parse_radiograph(data, "image").header.study_time == expected


@pytest.mark.parametrize(
    ("elements", "tagged"),
    [
        ({"ViewPosition": "LL"}, "LL"),
        ({"ViewCodeSequence": [item(CodeValue="R-10206", CodeMeaning="frontal")]}, "AP"),
        ({"ViewCodeSequence": [item(CodeValue="1", CodeMeaning="postero-anterior")]}, "postero-anterior"),
        ({"StudyDescription": "CHEST (PA AND LAT)", "ViewCodeSequence": []}, None),
    ],
)
def test_the_view_label_keeps_its_spelling_and_may_be_unknown(elements, tagged):
    data = dicom(**{"ViewPosition": None} | elements)
    assert parse_radiograph(data, "image").tagged == tagged
    assert parse_radiograph(data, "image", tagged="RL").tagged == "RL"


def test_a_picture_is_read_without_importing_pydicom(tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    script = (
        "import sys, pathlib; from suremed.imaging.collect import load_study;"
        "load_study([pathlib.Path(sys.argv[1])]); sys.exit('pydicom' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


@pytest.mark.parametrize("tag", ["YBR_FULL", "YBR_FULL_422", "RGB"])
@pytest.mark.parametrize("syntax", [None, uid.RLELossless])
def test_one_sample_is_grey_whatever_colour_it_is_tagged(tag, syntax):
    image = dataset()
    if syntax:
        image.compress(syntax)
    clean = parse_radiograph(encode(image), "grey")
    image.PhotometricInterpretation = tag
    assert parse_radiograph(encode(image), "tagged").digest == clean.digest


@pytest.mark.parametrize(
    ("elements", "millimetres", "calibrated"),
    [
        ({"ImagerPixelSpacing": [0.2, 0.2]}, 0.2, False),
        ({"PixelSpacing": [0.2, 0.2]}, 0.2, False),
        ({"PixelSpacing": [0.2, 0.2], "ImagerPixelSpacing": [0.2, 0.2]}, 0.2, False),
        ({"PixelSpacing": [0.18, 0.18], "ImagerPixelSpacing": [0.2, 0.2]}, 0.18, True),
        ({"PixelSpacing": [0.18, 0.18], "PixelSpacingCalibrationType": "FIDUCIAL"}, 0.18, True),
        ({"ImagerPixelSpacing": [0.2, 0.2], "EstimatedRadiographicMagnificationFactor": 1.25}, 0.16, True),
    ],
)
def test_detector_millimetres_never_pass_for_the_patients(elements, millimetres, calibrated):
    image = dataset()
    image.update(elements)
    read = parse_radiograph(encode(image), "a")
    assert (read.spacing, read.calibrated) == (pytest.approx((millimetres, millimetres)), calibrated)
