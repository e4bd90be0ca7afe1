"""Which of a DICOM image's pixels belong to the picture, and which way up they lie."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydicom import Dataset

from suremed.imaging.header import value_of, values_of

Spacing = tuple[float, float] | None

_EDGES = ("LeftVertical", "UpperHorizontal", "RightVertical", "LowerHorizontal")


def shown_area(dataset: Dataset, stored: NDArray) -> NDArray[np.bool_] | None:
    """What is neither padding (PS3.3 C.7.5.1.1.2) nor behind a shutter (C.7.6.11); None if all, or
    none, is.
    """
    masks = [_opening(dataset, shape, stored.shape) for shape in values_of(dataset, "ShutterShape")]
    padding = [value_of(dataset, f"PixelPadding{part}") for part in ("Value", "RangeLimit")]
    if isinstance(padding[0], int) and stored.dtype.kind in "iu":
        # The value may have been written unsigned for signed pixels, or the reverse.
        ends = np.array([value for value in padding if isinstance(value, int)]).astype(stored.dtype)
        masks.append((stored < ends.min()) | (stored > ends.max()))
    usable = [mask for mask in masks if mask is not None]
    shown = np.logical_and.reduce(usable) if usable else None
    return shown if shown is not None and shown.any() and not shown.all() else None


def hung(
    dataset: Dataset, pixels: NDArray[np.uint16], spacing: Spacing
) -> tuple[NDArray[np.uint16], Spacing]:
    """Head up and, on a frontal, the patient's left on the right, by Patient Orientation (C.7.6.1.1.1)."""
    directions = [str(value).strip().upper()[:1] for value in values_of(dataset, "PatientOrientation")]
    if len(directions) != 2 or sum(direction in ("H", "F") for direction in directions) != 1:
        return pixels, spacing
    across, down = directions
    if across in ("H", "F"):
        pixels, spacing, across, down = pixels.T, spacing and spacing[::-1], down, across
    turned = pixels[:: -1 if down == "H" else 1, :: -1 if across == "R" else 1]
    return np.ascontiguousarray(turned), spacing


def _opening(dataset: Dataset, shape: str, size: tuple[int, ...]) -> NDArray[np.bool_] | None:
    """Rows and columns are counted from 1. A shutter that is incompletely described hides nothing."""
    mask = Image.new("1", (size[1], size[0]))
    pen = ImageDraw.Draw(mask)
    try:
        if shape == "RECTANGULAR":
            pen.rectangle([int(value_of(dataset, f"Shutter{edge}Edge")) - 1 for edge in _EDGES], fill=1)
        elif shape == "CIRCULAR":
            row, column = (int(value) - 1 for value in values_of(dataset, "CenterOfCircularShutter"))
            pen.circle((column, row), int(value_of(dataset, "RadiusOfCircularShutter")), fill=1)
        elif shape == "POLYGONAL":
            corners = [int(value) - 1 for value in values_of(dataset, "VerticesOfThePolygonalShutter")]
            pen.polygon(list(zip(corners[1::2], corners[::2], strict=True)), fill=1)
        else:
            return None
    except (TypeError, ValueError):
        return None
    return np.asarray(mask)
