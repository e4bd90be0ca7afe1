"""Drawn images that are no chest radiographs: noise, shapes, body slices, limbs, pages and close crops."""

import random
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional


class _Canvas:
    """Drawing primitives on a square of coordinates from -1 to 1."""

    def __init__(self, chest: Tensor, rng: random.Random) -> None:
        self.chest, self.rng = chest, rng
        axis = torch.linspace(-1, 1, len(chest), device=chest.device)
        self.y, self.x = torch.meshgrid(axis, axis, indexing="ij")

    def noise(self, cells: int) -> Tensor:
        coarse = torch.randn(1, 1, cells, cells, device=self.x.device)
        return functional.interpolate(coarse, self.x.shape, mode="bicubic")[0, 0]

    def radius(self, x: float, y: float, width: float, height: float) -> Tensor:
        """Below 1 inside an ellipse."""
        return (((self.x - x) / width) ** 2 + ((self.y - y) / height) ** 2).sqrt()

    def paint(self, image: Tensor, radius: Tensor, value: float | Tensor) -> Tensor:
        cover = torch.sigmoid((1 - radius) * self.rng.uniform(15, 80))
        return image * (1 - cover) + value * cover


def _clouds(c: _Canvas) -> Tensor:
    slope = c.rng.uniform(-0.5, 1.5)
    return torch.stack([c.noise(cells) / cells**slope for cells in (2, 4, 8, 16, 32, 64, len(c.x))]).sum(0)


def _shapes(c: _Canvas) -> Tensor:
    u = c.rng.uniform
    image = 0.5 + 0.2 * c.noise(2)
    for _ in range(c.rng.randint(2, 25)):
        x, y, width, height = u(-1, 1), u(-1, 1), u(0.02, 0.6), u(0.02, 0.6)
        box = torch.maximum((c.x - x).abs() / width, (c.y - y).abs() / height)
        outline = box if c.rng.random() < 0.5 else c.radius(x, y, width, height)
        image = c.paint(image, outline, u(0, 1) + u(0, 0.15) * c.noise(c.rng.randint(3, 90)))
    return image


def _slice(c: _Canvas) -> Tensor:
    """An axial body or head: a rim, organs, often two lungs, and a vertebra."""
    u = c.rng.uniform
    width, height = u(0.55, 0.98), u(0.5, 0.9)
    body = c.radius(0, 0, width, height) + 0.03 * c.noise(5)
    image = c.paint(torch.zeros_like(body), body, u(0.3, 1))
    image = c.paint(image, body / u(0.8, 0.95), u(0.3, 0.7) + u(0.01, 0.12) * c.noise(c.rng.randint(8, 50)))
    if c.rng.random() < 0.6:
        for side in (-1, 1):
            lung = c.radius(side * width * 0.43, 0, width * u(0.25, 0.38), height * u(0.5, 0.72))
            image = c.paint(image, lung + 0.08 * c.noise(6), u(0, 0.2) + 0.15 * (c.noise(70) - 1).relu())
    for _ in range(c.rng.randint(2, 12)):
        organ = c.radius(u(-0.6, 0.6) * width, u(-0.6, 0.6) * height, u(0.02, 0.25), u(0.02, 0.25))
        image = c.paint(image, organ + 0.15 * c.noise(12), u(0, 1))
    return c.paint(image, c.radius(0, height * 0.55, 0.1, 0.1), u(0.7, 1))


def _lung_window(c: _Canvas) -> Tensor:
    """A CT slice as pictures show it: flat bright tissue, and dark lungs that end sharply and hold vessels.

    The lungs are two ellipses for an axial slice, or a real radiograph's dark regions for a coronal one.
    """
    u = c.rng.uniform
    if c.rng.random() < 0.5:
        smooth = functional.avg_pool2d(c.chest[None], 9, 1, 4, count_include_pad=False)[0]
        air = smooth / smooth.quantile(u(0.3, 0.55)).clamp_min(0.01)
    else:
        width, height = u(0.8, 1.2), u(0.65, 1.1)
        lungs = (c.radius(side * width * 0.42, 0, width * u(0.28, 0.4), height * 0.72) for side in (-1, 1))
        heart = c.radius(u(0, 0.15), -0.25 * height, u(0.15, 0.4), u(0.2, 0.4))
        air = torch.maximum(torch.minimum(*lungs) + 0.05 * c.noise(6), 1 / heart)
        air = torch.minimum(air, 1 / c.radius(0, 0, width, height))
    vessels = (c.noise(c.rng.randint(40, 110)) * c.noise(c.rng.randint(8, 30)).abs() - u(0.5, 1.5)).relu()
    lung = u(0, 0.25) + u(0.2, 0.6) * vessels + u(0, 0.4) * (c.noise(7) - 0.5).relu()
    tissue = u(0.6, 0.95) + u(0, 0.12) * c.noise(c.rng.randint(12, 40)).round()
    return c.paint(tissue, air, lung).clamp(0, 1) + u(0, 0.04) * c.noise(len(c.x))


def _limb(c: _Canvas) -> Tensor:
    """Long bones with dense edges inside soft tissue, sometimes with a joint."""
    u = c.rng.uniform
    across = c.x + u(-0.4, 0.4) * c.y + u(-0.2, 0.2) + 0.03 * c.noise(3)
    girth, joint, bones = u(0.25, 0.9), u(-1.5, 1.5), c.rng.choice((1, 1, 2, 2, 5))
    image = u(0.2, 0.5) * (1 - (across / girth) ** 2).relu().sqrt()
    for bone in range(bones):
        flare = 1 + u(0.3, 1.2) * (-(((c.y - joint) / 0.25) ** 2)).exp()
        depth = (across - girth * ((2 * bone + 1) / bones - 1) * 0.7) / (
            girth * u(0.2, 0.4) / bones**0.7 * flare
        )
        tube = (1 - depth**2).relu().sqrt() - 0.7 * (0.45 - depth**2).relu().sqrt()
        image = image + u(0.3, 0.6) * tube * ((c.y - joint).abs() > 0.02) * (1 + 0.06 * c.noise(80))
    return image


def _page(c: _Canvas) -> Tensor:
    lines = (c.y * c.rng.uniform(30, 110)).sin() > 0.2
    margins = torch.maximum(c.x.abs(), c.y.abs()) < c.rng.uniform(0.6, 0.95)
    return 1 - (lines & margins & (c.noise(150) > 0) & (c.noise(6) > -0.8)).float()


def _crop(c: _Canvas) -> Tensor:
    """A corner of a real radiograph, such as a shoulder or a piece of abdomen."""
    side = len(c.chest)
    height, width = (int(side * c.rng.uniform(0.18, 0.42)) for _ in range(2))
    top, left = (
        c.rng.choice((0, side - height, c.rng.randrange(side - height))),
        c.rng.randrange(side - width),
    )
    crop = c.chest[top : top + height, left : left + width]
    return functional.interpolate(crop[None, None], c.chest.shape, mode="bicubic")[0, 0]


_KINDS: tuple[Callable[[_Canvas], Tensor], ...] = (
    _clouds,
    _shapes,
    _slice,
    _lung_window,
    _lung_window,
    _lung_window,
    _limb,
    _page,
    _crop,
    _crop,
)


def not_a_chest(chest: Tensor, rng: random.Random) -> Tensor:
    """A random such image over 0-1, the size of `chest`, from which the crops are cut."""
    image = rng.choice(_KINDS)(_Canvas(chest, rng))
    return (image - image.min()) / (image.max() - image.min()).clamp_min(1e-6)
