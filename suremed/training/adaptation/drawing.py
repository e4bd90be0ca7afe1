"""Lines, generators and nodules drawn into real films, since real ones are few and their places unmarked."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter
from scipy.interpolate import make_interp_spline
from torch import Tensor
from torch.nn import functional

from suremed.domain.observation import Concept
from suremed.vision.heads import ABNORMAL, CATHETER, IMPLANT

Point = tuple[float, float]
_SIDE = 768
"""Drawn at this size and then shrunk, so that a line can be thinner than a pixel."""


class Drawn(NamedTuple):
    film: Tensor
    outputs: tuple[str, ...]
    """The heads for which the film is now positive."""
    where: Tensor
    """Like the film: 1 on what was drawn."""


class _Sheet:
    """Added density, in fractions of the film from its top left corner."""

    def __init__(self, film: Tensor, rng: random.Random) -> None:
        self.film, self.rng = film, rng
        self.image = Image.new("L", (_SIDE, _SIDE))
        self.pen = ImageDraw.Draw(self.image)
        spine = film[len(film) // 8 : len(film) // 2].mean(0)[int(0.4 * len(film)) : int(0.6 * len(film))]
        self.midline = 0.4 + int(spine.argmax()) / len(film)

    def curve(self, points: Sequence[Point], width: float, density: float, wander: float = 0.015) -> None:
        moved = [[value + self.rng.gauss(0, wander) for value in point] for point in points]
        moved[0] = list(points[0])
        path = make_interp_spline(np.linspace(0, 1, len(moved)), moved, k=2)(np.linspace(0, 1, 80))
        self.pen.line((path * _SIDE).ravel().tolist(), int(255 * density), max(1, round(width * _SIDE)))

    def blob(self, centre: Point, width: float, height: float, density: float, corner: float = 1) -> None:
        x, y = centre
        box = [_SIDE * value for value in (x - width, y - height, x + width, y + height)]
        self.pen.rounded_rectangle(box, corner * min(width, height) * _SIDE, int(255 * density))

    def vein(self, start: Point, depth: float) -> list[Point]:
        """From under a clavicle, down the superior vena cava."""
        cava = self.midline - 0.06
        top = min(start[1], 0.24) - 0.02
        return [start, (0.6 * start[0] + 0.4 * cava, top), (cava + 0.01, top + 0.09), (cava, depth)]

    def in_a_lung(self) -> Point:
        """The darkest of a few places, which is lung and neither heart nor abdomen."""
        u, side, last = self.rng.uniform, self.rng.choice((-1, 1)), len(self.film) - 1
        places = [(self.midline + side * u(0.1, 0.3), u(0.2, 0.66)) for _ in range(3)]
        return min(places, key=lambda place: float(self.film[int(place[1] * last), int(place[0] * last)]))


def _line(s: _Sheet) -> tuple[str, ...]:
    u, side = s.rng.uniform, s.rng.choice((-1, -1, 1))
    width, density, depth = u(0.004, 0.011), u(0.15, 0.45), u(0.38, 0.56)
    entry = s.rng.choice(("arm", "neck", "port", "port", "tunnel"))
    if entry == "arm":
        path = [(0.5 + side * 0.5, u(0.3, 0.5)), *s.vein((s.midline + side * 0.3, u(0.18, 0.26)), depth)]
        s.curve(path, u(0.003, 0.006), density)
    elif entry == "neck":
        neck = s.midline + side * 0.08
        s.curve(
            [(neck, u(0, 0.08)), (neck, 0.18), (s.midline - 0.05, 0.32), (s.midline - 0.06, depth)],
            width,
            density,
        )
    else:
        start = (s.midline + side * u(0.17, 0.3), u(0.27, 0.44))
        s.curve(s.vein(start, depth), width * (1.6 if entry == "tunnel" else 0.8), density)
        if entry == "port":
            radius = u(0.014, 0.026)
            s.blob(start, radius, radius, u(0.3, 0.9))
            s.blob(start, radius * 0.55, radius * 0.55, u(0.15, 0.7))
    return Concept.SUPPORT_DEVICES, CATHETER


def _tube(s: _Sheet) -> tuple[str, ...]:
    u, x = s.rng.uniform, s.midline
    s.curve([(x, 0), (x, 0.1), (x, u(0.2, 0.3))], u(0.008, 0.02), u(0.15, 0.35), 0.006)
    if s.rng.random() < 0.6:
        stomach = [
            (x + 0.01, 0),
            (x + 0.01, 0.35),
            (x + 0.02, 0.7),
            (x + 0.08, 0.86),
            (x + u(0.1, 0.25), 0.92),
        ]
        s.curve(stomach, u(0.004, 0.009), u(0.25, 0.5), 0.008)
    return (Concept.SUPPORT_DEVICES,)


def _generator(s: _Sheet) -> tuple[str, ...]:
    u, side = s.rng.uniform, s.rng.choice((-1, 1, 1, 1))
    x, y, size = s.midline + side * u(0.2, 0.38), u(0.24, 0.45), u(0.04, 0.08)
    for lead in range(s.rng.randint(1, 3)):
        tip = (
            [(s.midline - 0.04, 0.56)] if lead == 1 else [(s.midline, 0.66), (s.midline + u(0.08, 0.2), 0.7)]
        )
        s.curve([*s.vein((x, y - size / 2), 0.5), *tip], u(0.003, 0.007), u(0.35, 0.8))
    s.blob((x, y), size, size * u(0.8, 1.2), u(0.35, 0.7), u(0.6, 1))
    s.blob((x, y + size * 0.35), size * 0.85, size * 0.5, u(0.7, 1), 0.8)
    for _ in range(s.rng.randint(2, 7)):
        s.blob(
            (x + u(-0.6, 0.6) * size, y - u(0, 0.7) * size), size * u(0.05, 0.2), size * 0.1, u(0.6, 1), 0.2
        )
    return Concept.SUPPORT_DEVICES, IMPLANT


def _nodule(s: _Sheet) -> tuple[str, ...]:
    """A few overlapping spheres, each densest through its middle."""
    u, (x, y) = s.rng.uniform, s.in_a_lung()
    radius = 0.012 * 5 ** u(0, 1)
    across, down = np.meshgrid(*[np.linspace(0, 1, _SIDE, dtype=np.float32)] * 2)
    lobes = [
        1 - ((across - x - u(-0.4, 0.4) * radius) ** 2 + (down - y - u(-0.4, 0.4) * radius) ** 2) / radius**2
        for _ in range(3)
    ]
    density = np.sqrt(np.clip(lobes, 0, None)).mean(0) * (u(0.14, 0.3) + 3 * radius)
    s.image = Image.fromarray((255 * density).astype(np.uint8)).filter(ImageFilter.GaussianBlur(u(0.5, 4)))
    return (Concept.LUNG_LESION, Concept.MASS) if radius > 0.042 else (Concept.LUNG_LESION,)


_KINDS: tuple[Callable[[_Sheet], tuple[str, ...]], ...] = (
    _line,
    _line,
    _line,
    _tube,
    _generator,
    _nodule,
    _nodule,
    _nodule,
)


def draw_into(film: Tensor, rng: random.Random) -> Drawn:
    """One random thing in a frontal film (side, side) over 0-1. It shows less where the film is bright."""
    sheet = _Sheet(film, rng)
    outputs = rng.choice(_KINDS)(sheet)
    blurred = sheet.image.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1.4)))
    large = torch.from_numpy(np.asarray(blurred, dtype=np.float32) / 255)
    density = functional.interpolate(large[None, None], film.shape, mode="area")[0, 0]
    where = (density > 0.1 * density.max()).float()
    return Drawn((film + density * (1.05 - film)).clamp(0, 1), (*outputs, ABNORMAL), where)
