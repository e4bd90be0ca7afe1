"""Measurements from the outlines of the lungs and heart."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from suremed.domain.result import Landmarks, Width

_SIDE = 448
_LEAST_AREA = 0.02
"""Of the film, for each organ."""
_LEAST_WHOLE = 0.85
"""The share of an organ's outline that must be in one piece."""
_LEAST_HEIGHTS = 0.6
"""The shorter lung's height over the taller's. Below it, disease or surgery hides a chest wall."""
_PLAUSIBLE = (0.3, 0.8)
_ZONE_EDGES = (0.33, 0.6)
"""Where the zones meet, from the higher apex (0) to the lower costophrenic angle (1)."""
_WIDEST = 0.62
"""How far down the heart its line is drawn."""


class Extent(NamedTuple):
    """Fractions of the film."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


class Anatomy(NamedTuple):
    right_lung: Extent
    left_lung: Extent
    heart: Extent

    @property
    def cardiothoracic_ratio(self) -> float | None:
        """The heart's width over the lungs'. None if a chest wall is off the film or hidden."""
        right, left, heart = self
        in_order = 0 < right.left < heart.left < heart.right <= left.right + 0.03 and left.right < 1
        if not in_order or min(right.height, left.height) < _LEAST_HEIGHTS * max(right.height, left.height):
            return None
        ratio = (heart.right - heart.left) / (left.right - right.left)
        return ratio if _PLAUSIBLE[0] <= ratio <= _PLAUSIBLE[1] else None

    @property
    def zone_edges(self) -> tuple[float, float]:
        apex = min(self.right_lung.top, self.left_lung.top)
        base = max(self.right_lung.bottom, self.left_lung.bottom)
        upper, lower = (apex + depth * (base - apex) for depth in _ZONE_EDGES)
        return upper, lower

    def landmarks(self, ratio: float | None) -> Landmarks:
        """With a calibrated `ratio`, the heart's line is drawn at the width that gives it."""
        right, left, heart = self
        places = Landmarks(midline=(right.left + left.right) / 2, zone_edges=self.zone_edges)
        if ratio is None:
            return places
        centre, half = (heart.left + heart.right) / 2, ratio * (left.right - right.left) / 2
        level = heart.top + _WIDEST * heart.height
        below = max(level + 0.04, min(right.bottom, left.bottom) - 0.05)
        widths = {
            "heart": Width(left=centre - half, right=centre + half, level=level),
            "chest": Width(left=right.left, right=left.right, level=below),
        }
        return places.model_copy(update=widths)


def anatomy_of(outlines: Tensor) -> Anatomy | None:
    """From one film's logits (organs, rows, columns). None unless each organ is one sizeable piece."""
    masks = functional.interpolate(outlines[None], _SIDE, mode="bilinear")[0].cpu().numpy() > 0
    extents = [extent for mask in masks if (extent := _extent(mask))]
    return Anatomy(*extents) if len(extents) == len(masks) else None


def _extent(mask: NDArray[np.bool_]) -> Extent | None:
    pieces, count = ndimage.label(mask)
    if not count:
        return None
    areas = np.bincount(pieces.ravel())[1:]
    if areas.max() < max(_LEAST_AREA * mask.size, _LEAST_WHOLE * areas.sum()):
        return None
    rows, columns = ndimage.find_objects(pieces)[areas.argmax()]
    return Extent(*(edge / _SIDE for edge in (columns.start, rows.start, columns.stop, rows.stop)))
