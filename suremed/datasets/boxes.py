"""Boxes that radiologists drew on a 1024 px grid."""

from suremed.datasets.example import Box
from suremed.domain.observation import Concept, Observation
from suremed.domain.vocabulary import Side

_GRID = 1024


def grid_box(*corner_and_size: str) -> Box:
    x, y, width, height = (float(value) / _GRID for value in corner_and_size)
    if not all(0 <= value <= 1 for value in (x, y, width, height)):
        raise ValueError(f"the box {', '.join(corner_and_size)} is not on a grid of {_GRID} pixels")
    return x, y, min(x + width, 1), min(y + height, 1)


def box_observation(concept: Concept, box: Box) -> Observation:
    """The image's left is the patient's right. A box far across the midline is on both sides."""
    left, _, right, _ = box
    one_side = Side.RIGHT if left + right < 1 else Side.LEFT
    return Observation.of(concept, side=Side.BILATERAL if left < 0.35 and right > 0.65 else one_side)
