"""One DICOM image to a radiograph."""

import io
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, pixel_array

from suremed.domain.case import Radiograph
from suremed.domain.errors import InputError
from suremed.imaging import limits, pixel_decoding
from suremed.imaging.display import hung, shown_area
from suremed.imaging.grey import Curve, render
from suremed.imaging.header import (
    header_of,
    read_dataset,
    spacing_of,
    text_of,
    value_of,
    view_of,
    why_no_image,
)
from suremed.imaging.luts import brightness

_EXPECTED_SHAPE = {"MONOCHROME1": "INVERSE", "MONOCHROME2": "IDENTITY"}
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def parse_dicom(data: bytes, name: str, tagged: str | None) -> Radiograph:
    dataset = read_dataset(io.BytesIO(data), name, pixels=True)
    rows, columns = value_of(dataset, "Rows"), value_of(dataset, "Columns")
    if not isinstance(rows, int) or not isinstance(columns, int):
        raise InputError(name, why_no_image(dataset))
    limits.check_dimensions(rows, columns, name)
    if not value_of(dataset, "PixelData"):
        raise InputError(name, "the pixel data is missing or cut off")
    syntax = uid.UID(text_of(dataset.file_meta, "TransferSyntaxUID"))
    if syntax not in (*uid.UncompressedTransferSyntaxes, *pixel_decoding.PLUGINS):
        raise InputError(name, f"the transfer syntax {syntax.name} is not supported")
    try:
        stored = pixel_decoding.decode(data) if syntax.is_compressed else _native(dataset)
        pixels = _display(dataset, stored, name)
    except InputError:
        raise
    except Exception as error:  # pydicom raises many kinds
        raise InputError(name, f"the pixel data ({syntax.name}) is damaged or cut off: {error}") from None
    view, doubts = tagged or view_of(dataset), tuple(_doubts(dataset))
    spacing, calibrated = spacing_of(dataset)
    pixels, spacing = hung(dataset, pixels, spacing)
    return Radiograph(name, pixels, view, header_of(dataset), doubts, spacing, calibrated)


def _native(dataset: Dataset) -> NDArray:
    """Uncompressed pixels, as older scanners and careless converters leave them."""
    if text_of(dataset, "PhotometricInterpretation") == "YBR_FULL_422":
        whole = 3 * dataset.Rows * dataset.Columns * int(value_of(dataset, "NumberOfFrames") or 1)
        if len(dataset.PixelData) >= whole:
            dataset.PhotometricInterpretation = "YBR_FULL"
    bits, high = value_of(dataset, "BitsStored"), value_of(dataset, "HighBit")
    if not (bits and high and bits <= high < dataset.BitsAllocated):
        return pixel_array(dataset, index=0)
    words = pixel_array(dataset, index=0, correct_unused_bits=False)
    below, above = high + 1 - bits, dataset.BitsAllocated - 1 - high
    misdeclared = np.count_nonzero(words & ((1 << below) - 1)) and words.max() < 1 << bits
    return words if misdeclared else (words << above) >> (above + below)


def _display(dataset: Dataset, stored: NDArray, name: str) -> NDArray[np.uint16]:
    if text_of(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    curve: Curve
    if stored.ndim == 3:
        stored, curve = stored[..., :3] @ _LUMA, np.asarray
    else:
        curve = partial(brightness, dataset)
    shown = shown_area(dataset, stored)
    if shown is None:
        return render(stored, name, curve)
    return render(np.where(shown, stored, stored[shown].min()), name, curve) * shown


def _doubts(dataset: Dataset) -> Iterator[str]:
    photometric = text_of(dataset, "PhotometricInterpretation")
    shape = text_of(dataset, "PresentationLUTShape")
    if shape and shape != _EXPECTED_SHAPE.get(photometric, shape):
        yield f"PresentationLUTShape {shape} contradicts {photometric}; invert the image if bone looks dark"
    if text_of(dataset, "PresentationIntentType") == "FOR PROCESSING":
        yield "the image is FOR PROCESSING, not meant for display; the findings may be unreliable"
    if int(value_of(dataset, "NumberOfFrames") or 1) > 1:
        yield "only the first frame is used"
