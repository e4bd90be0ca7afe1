"""One film with all that is known of it, and how often each film is drawn."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from suremed.datasets.example import Example, ImageRef
from suremed.domain.observation import CONCEPTS, Concept, Device, Zone
from suremed.domain.vocabulary import Side, View
from suremed.imaging.read import read_radiograph
from suremed.training.adaptation.drawing import draw_into
from suremed.vision.heads import ABNORMAL, CATHETER, IMPLANT, ORGANS, OUTPUTS, REGIONS
from suremed.vision.preprocessing import squash

UNKNOWN = -1.0
EXTENT = 32
"""Boxes and drawings are marked on a grid of this side."""
_AIRSPACE = (Concept.CONSOLIDATION, Concept.PNEUMONIA)


class Film(NamedTuple):
    example: Example
    image: ImageRef


class Lesson(NamedTuple):
    """Each label is 1, 0 or `UNKNOWN`."""

    pixels: Tensor
    labels: Tensor
    """(outputs, regions)."""
    extent: Tensor
    """(outputs, EXTENT, EXTENT)."""
    has_extent: Tensor
    """(outputs,)."""
    outlines: Tensor
    """(organs, side, side); all `UNKNOWN` without masks."""
    traits: Tensor
    """Lateral, and AP."""
    small: Tensor
    """0 for a film of at least the working size, 1 for a smaller one, and 2 for one of half of it."""


def draw_films(
    examples: Sequence[Example], home: str, home_share: float, count: int, seed: int
) -> list[Film]:
    """`count` films. Those with rare findings, boxes or masks come up more often, and laterals less."""
    films = [Film(e, i) for e in examples if e.labels or e.masks for i in e.images if i.frontal or i.lateral]
    present = [[(e.source, c) for c in CONCEPTS if c.finding and e.has(c)] for e, _ in films]
    counts, sizes = Counter(key for keys in present for key in keys), Counter(e.source for e, _ in films)
    weights = []
    for (example, image), keys in zip(films, present, strict=True):
        rarity = max((min(6, (sizes[key[0]] / counts[key]) ** 0.5) for key in keys), default=1)
        weight = 20.0 if example.masks else rarity * (1.5 if example.boxes else 1)
        weights.append(weight * (0.6 if image.lateral else 1))
    at_home = np.array([film.example.source == home for film in films])
    totals = np.bincount(at_home, weights)[at_home.astype(int)]
    shares = np.where(at_home, home_share, 1 - home_share) * weights / totals
    return random.Random(seed).choices(films, shares.tolist(), k=count)


def lesson(film: Film, size: int, drawn: float, teaches_ap: bool, rng: random.Random) -> Lesson:
    example, image = film
    original = read_radiograph(image.path).pixels
    pixels, labels = squash(original, size), _labels(example, image.lateral)
    extent, has_extent = torch.zeros(len(OUTPUTS), EXTENT, EXTENT), torch.zeros(len(OUTPUTS))
    first = image is next((each for each in example.images if each.frontal), None)
    for finding, boxes in example.boxes.items() if first else ():
        has_extent[OUTPUTS.index(finding)] = 1
        for left, top, right, bottom in (torch.tensor(box).mul(EXTENT).int().tolist() for box in boxes):
            extent[OUTPUTS.index(finding), top : bottom + 1, left : right + 1] = 1
    if image.frontal and rng.random() < drawn:
        pixels, outputs, where = draw_into(pixels, rng)
        where = functional.adaptive_max_pool2d(where[None], EXTENT)[0]
        for row in map(OUTPUTS.index, outputs):
            has_extent[row] = float(labels[row, 0] != 1 and OUTPUTS[row] != ABNORMAL)
            extent[row], labels[row], labels[row, 0] = where, UNKNOWN, 1
    outlines = torch.full((len(ORGANS), size, size), UNKNOWN)
    if example.masks and first:
        outlines = torch.stack([squash(read_radiograph(mask).pixels, size) for mask in example.masks])
    ap = float(View.AP in image.views) if teaches_ap and image.frontal and len(image.views) == 1 else UNKNOWN
    small = (min(original.shape) < size) + (min(original.shape) <= size // 2)
    traits = torch.tensor([float(image.lateral), ap])
    return Lesson(pixels, labels, extent, has_extent, outlines, traits, torch.tensor(small))


def _labels(example: Example, lateral: bool) -> Tensor:
    labels = torch.full((len(OUTPUTS), len(REGIONS)), UNKNOWN)
    for row, concept in enumerate(CONCEPTS):
        present = example.has(concept)
        if concept is Concept.LUNG_OPACITY and any(map(example.has, _AIRSPACE)):
            present = True
        if present:
            labels[row] = torch.tensor([1, *_where(example, concept, lateral)])
        elif present is not None:
            labels[row] = 0
    devices = example.has(Concept.SUPPORT_DEVICES)
    kinds = {observation.detail for observation in example.of(Concept.SUPPORT_DEVICES)}
    if devices is False or (kinds and None not in kinds):
        labels[OUTPUTS.index(CATHETER), 0] = float(Device.CATHETER in kinds)
        labels[OUTPUTS.index(IMPLANT), 0] = float(Device.IMPLANT in kinds)
    if example.labels:
        labels[OUTPUTS.index(ABNORMAL), 0] = float(bool(example.codes) or any(example.labels.values()))
    return labels


def _where(example: Example, concept: Concept, lateral: bool) -> list[float]:
    """Whether it is in the right, left, top and bottom. A device's coded side is only where it enters."""
    side = None if lateral or concept is Concept.SUPPORT_DEVICES else example.side(concept)
    zones = example.zones(concept)
    top, bottom = bool(zones & {Zone.APICAL, Zone.UPPER}), Zone.LOWER in zones
    return [
        float(side is not Side.LEFT) if side else UNKNOWN,
        float(side is not Side.RIGHT) if side else UNKNOWN,
        float(top) if top or zones == {Zone.LOWER} else UNKNOWN,
        float(bottom) if bottom or (top and zones <= {Zone.APICAL, Zone.UPPER}) else UNKNOWN,
    ]
