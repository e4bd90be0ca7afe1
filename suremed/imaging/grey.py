"""Stored values to display values, in one pass over the pixels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from suremed.domain.errors import InputError

Curve = Callable[[NDArray[np.float64]], NDArray[np.float64]]
"""Maps ascending stored values to brightness, on any scale."""

_LEVELS = 2**16
_BLANK_SHARE = 0.999


def render(stored: NDArray, name: str, curve: Curve = np.asarray) -> NDArray[np.uint16]:
    """Apply `curve` to (rows, columns) stored values through a table, stretched over 0-65535."""
    low, high = float(stored.min()), float(stored.max())
    if not np.isfinite(high - low):
        raise InputError(name, "the image holds values that are not numbers")
    typical = np.median(stored[::16, ::16]).astype(stored.dtype)
    if np.count_nonzero(stored == typical) > _BLANK_SHARE * stored.size:
        raise InputError(name, "the image is blank")
    if stored.dtype.kind in "iu" and stored.itemsize <= 2:
        values = np.arange(low, high + 1)
        # Wrapping around in uint16 gives the distance from `low` for signed values too.
        index = np.subtract(stored, stored.dtype.type(low), dtype=np.uint16, casting="unsafe")
    else:
        values = np.linspace(low, high, _LEVELS)
        index = np.rint((stored - np.float64(low)) * ((_LEVELS - 1) / (high - low))).astype(np.uint16)
    table = np.rint(stretch(curve(values)) * (_LEVELS - 1)).astype(np.uint16)
    return table[index]


def stretch(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale to 0-1. Equal values all become 0."""
    return (values - values.min()) / (np.ptp(values) or 1.0)
