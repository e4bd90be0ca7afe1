"""One DICOM image to a radiograph."""

import io
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, pixel_array

from suremed.case import Radiograph
from suremed.errors import InputError
from suremed.imaging import limits
from suremed.imaging._grey import render
from suremed.imaging._luts import brightness
from suremed.imaging.header import header_of, read_dataset, text_of, value_of, view_of

_EXPECTED_SHAPE = {"MONOCHROME1": "INVERSE", "MONOCHROME2": "IDENTITY"}
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def parse_dicom(data: bytes, name: str, tagged: str | None) -> Radiograph:
    dataset = read_dataset(io.BytesIO(data), name, pixels=True)
    rows, columns = value_of(dataset, "Rows"), value_of(dataset, "Columns")
    if not isinstance(rows, int) or not isinstance(columns, int) or "PixelData" not in dataset:
        raise InputError(name, "the DICOM file holds no image, or is cut off")
    limits.check_dimensions(rows, columns, name)
    try:
        pixels = _display(dataset, pixel_array(dataset, index=0), name)
    except InputError:
        raise
    except Exception as error:
        raise InputError(name, f"the image cannot be decoded ({error})") from None
    return Radiograph(name, pixels, tagged or view_of(dataset), header_of(dataset), tuple(_doubts(dataset)))


def _display(dataset: Dataset, stored: NDArray, name: str) -> NDArray[np.uint16]:
    if text_of(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        return render(stored[..., :3] @ _LUMA, name)
    return render(stored, name, partial(brightness, dataset))


def _doubts(dataset: Dataset) -> list[str]:
    doubts = []
    photometric = text_of(dataset, "PhotometricInterpretation")
    shape = text_of(dataset, "PresentationLUTShape")
    if shape and shape != _EXPECTED_SHAPE.get(photometric, shape):
        doubts.append(
            f"PresentationLUTShape {shape} contradicts {photometric}; invert it if it looks negative"
        )
    if text_of(dataset, "PresentationIntentType") == "FOR PROCESSING":
        doubts.append("it is FOR PROCESSING, not meant for display")
    return doubts
