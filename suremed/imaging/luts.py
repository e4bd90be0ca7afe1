"""DICOM's greyscale pipeline (PS3.4 N.2): modality LUT, then VOI, then polarity."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from suremed.imaging.grey import stretch
from suremed.imaging.header import text_of, value_of

_Values = NDArray[np.float64]

_UNCLIPPED_SHARE = 1 / 4
"""The share of the output range that keeps apart the values which a window would clip. With less, a narrow
window moves the findings: equalisation cannot undo so strong a squeeze."""


def brightness(dataset: Dataset, stored: _Values) -> _Values:
    """How bright each of the ascending `stored` values is shown, bone brightest, on any scale."""
    values = _modality(dataset, stored)
    shown = _voi(dataset, values)
    # A VOI table may itself invert; the unclipped share must then run the same way.
    direction = -1 if shown[values.argmax()] < shown[values.argmin()] else 1
    blend = (1 - _UNCLIPPED_SHARE) * stretch(shown) + _UNCLIPPED_SHARE * stretch(direction * values)
    return -blend if text_of(dataset, "PhotometricInterpretation") == "MONOCHROME1" else blend


def _modality(dataset: Dataset, stored: _Values) -> _Values:
    looked_up = _look_up(dataset, "ModalityLUTSequence", stored)
    if looked_up is not None:
        return looked_up
    return stored * (_number(dataset, "RescaleSlope") or 1.0) + (_number(dataset, "RescaleIntercept") or 0.0)


def _voi(dataset: Dataset, values: _Values) -> _Values:
    """Apply the first VOI table, else the first window, else nothing (PS3.3 C.11.2)."""
    looked_up = _look_up(dataset, "VOILUTSequence", values)
    if looked_up is not None:
        return looked_up
    centre, width = _number(dataset, "WindowCenter"), _number(dataset, "WindowWidth")
    if centre is None or width is None or width <= 0:
        return values
    if text_of(dataset, "VOILUTFunction") == "SIGMOID":
        return np.tanh(2 * (values - centre) / width)
    return np.clip(values, centre - width / 2, centre + width / 2)


def _look_up(dataset: Dataset, sequence: str, values: _Values) -> _Values | None:
    """Apply a sequence's first table, holding its end entries beyond its range.

    The descriptor's entry count and bit depth are often wrong, so the data's own length and range
    are used; pydicom's `apply_voi_lut` trusts both.
    """
    item = value_of(dataset, sequence)
    if not isinstance(item, Dataset) or not item.get("LUTData") or not item.get("LUTDescriptor"):
        return None
    entries, first, _ = item.LUTDescriptor
    table = item.LUTData
    if isinstance(table, bytes):
        word = "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        table = np.frombuffer(table, "u1" if len(table) == (entries or 2**16) else word)
    if first >= 2**15 and values.min() < 0:  # a negative start, written as unsigned
        first -= 2**16
    return np.interp(values, first + np.arange(len(table)), table)


def _number(dataset: Dataset, keyword: str) -> float | None:
    try:
        number = float(value_of(dataset, keyword))
    except (TypeError, ValueError):
        return None
    return number if np.isfinite(number) else None
