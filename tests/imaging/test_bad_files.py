"""A file that cannot be used is refused by name, and never takes the process down."""

import os
import struct
import zlib
from contextlib import suppress

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.filebase import DicomBytesIO

from suremed.domain.errors import InputError
from suremed.imaging import limits
from suremed.imaging.read import parse_radiograph, read_radiograph
from tests.imaging import forms
from tests.imaging.files import compressed, dataset, dicom, document, encode, phantom, picture

STREAMS = [
    "RLE",
    "JPEG lossless SV1",
    "JPEG-LS",
    "JPEG 2000 lossless",
    "JPEG baseline",
    "JPEG extended, 12 bits",
]
BUILDERS = forms.EXACT | forms.ROUNDED

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")


def refusal(data):
    with pytest.raises(InputError) as caught:
        parse_radiograph(data, "bad.img")
    assert caught.value.source == "bad.img"
    return caught.value.cause


def with_stream(data, change):
    """The same well-formed file around a changed compressed stream."""
    image = pydicom.dcmread(DicomBytesIO(data))
    image.PixelData = encapsulate([change(next(generate_frames(image.PixelData, number_of_frames=1)))])
    return encode(image)


def png_claiming(side):
    data = picture()
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"FINDINGS: clear lungs.", "not a DICOM", id="text"),
        pytest.param(bytes(5000), "not a DICOM", id="zeros"),
        pytest.param(b"\x08\0\x05\0" + bytes(range(256)), "damaged", id="junk that opens like DICOM"),
        pytest.param(bytes(128) + b"DICM" + bytes(5000), "damaged", id="zeros after the preamble"),
        pytest.param(dicom(np.full((64, 64), 700, np.uint16)), "blank", id="blank DICOM"),
        pytest.param(picture(np.full((64, 64), 255, np.uint8), "JPEG"), "blank", id="white JPEG"),
        pytest.param(picture(np.pad(np.uint8([[255]]), 40)), "blank", id="one hot pixel"),
        pytest.param(
            picture(np.where(phantom() > 900, 1, np.nan).astype("f4"), "TIFF"), "not numbers", id="NaN"
        ),
        pytest.param(picture(phantom()[:4]), "minimum", id="a sliver"),
        pytest.param(dicom(PixelData=None), "missing", id="no pixel data"),
        pytest.param(encode(document(uid.BasicTextSRStorage)), "not an image (Basic Text SR", id="a report"),
        pytest.param(dicom(Rows=60000, Columns=60000), "over the limit", id="huge DICOM"),
        pytest.param(png_claiming(10_000), "over the limit", id="huge PNG"),
        pytest.param(png_claiming(100_000), "over the limit", id="vast PNG"),
    ],
)
def test_the_cause_is_named(data, cause):
    assert cause in refusal(data)


@pytest.mark.parametrize("form", BUILDERS)
@pytest.mark.parametrize("kept", [0.03, 0.5, 0.9])
def test_a_cut_off_file_is_refused(form, kept, tmp_path):
    data = BUILDERS[form](phantom(), tmp_path)
    assert refusal(data[: int(len(data) * kept)])


@pytest.mark.parametrize("form", STREAMS)
@pytest.mark.parametrize("end", [b"", b"\xff\xd9"], ids=["open", "with an end marker"])
def test_a_short_stream_in_a_whole_file_is_refused_with_its_syntax(form, end, tmp_path):
    data = with_stream(
        BUILDERS[form](phantom(), tmp_path), lambda stream: stream[: len(stream) // 4 * 2] + end
    )
    assert form.split()[0] in refusal(data)


@pytest.mark.parametrize("form", STREAMS)
def test_a_corrupt_stream_header_is_refused_and_the_next_file_is_read(form, tmp_path):
    data = BUILDERS[form](phantom(), tmp_path)
    assert "damaged" in refusal(with_stream(data, lambda stream: stream[:4] + b"\x7f" * 60 + stream[64:]))
    assert parse_radiograph(data, "good").pixels.shape == phantom().shape


def test_an_unsupported_syntax_is_named():
    image = dataset()
    image.compress(uid.RLELossless)
    image.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    assert "MPEG2" in refusal(encode(image))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "big.dcm").write_bytes(dicom())
    os.truncate(tmp_path / "big.dcm", limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"big\.dcm: .*over the limit of 256 MiB"):
        read_radiograph(tmp_path / "big.dcm")


def test_a_deflated_file_is_held_to_the_same_limit(monkeypatch):
    image = dataset(np.eye(1000, dtype=np.uint16))
    image.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    assert len(encode(image)) < 2**20
    assert "over the limit" in refusal(encode(image))


def test_a_missing_file_a_folder_and_a_pipe_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("gone.png", "no such file"), ("", "a folder"), ("pipe", "not an ordinary file")):
        with pytest.raises(InputError, match=cause):
            read_radiograph(tmp_path / name)


@pytest.mark.parametrize(
    "data",
    [
        dicom(VOILUTSequence=forms.lut([0, 9])),
        compressed(dataset(), uid.JPEG2000Lossless),
        picture(format="JPEG"),
    ],
    ids=["DICOM", "JPEG 2000", "JPEG"],
)
@given(changes=st.dictionaries(st.integers(0, 999), st.integers(0, 255), min_size=1, max_size=6))
def test_any_damage_gives_an_image_or_an_input_error(data, changes):
    damaged = bytes(changes.get(place, byte) for place, byte in enumerate(data))
    with suppress(InputError):
        assert parse_radiograph(damaged, "fuzzed").pixels.max() in (0, 65535)
