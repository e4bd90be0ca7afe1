"""Random changes of the kind that separate one hospital's images from another's."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def augment(images: Tensor, strength: float = 1.0, mirrored: float = 0.0) -> tuple[Tensor, Tensor]:
    """Change framing, contrast, sharpness and noise of (batch, side, side) over 0-1, and mirror a share.

    Also returns the affine maps (batch, 2, 3), with which `warp` moves masks the same way.
    """
    count, side, device = len(images), images.shape[-1], images.device

    def around(spread: float) -> Tensor:
        return (torch.rand(count, device=device) * 2 - 1) * spread * strength

    def sometimes(share: float) -> Tensor:
        return torch.rand(count, device=device) < share

    def each(values: Tensor) -> Tensor:
        return values.view(-1, 1, 1, 1)

    def blurred(x: Tensor, cells: int) -> Tensor:
        return functional.interpolate(functional.interpolate(x, cells, mode="area"), side, mode="bilinear")

    angle, zoom, aspect = around(math.radians(8)), (around(0.14) - 0.04).exp(), around(0.1).exp()
    wide, tall = zoom * aspect * (1 - 2 * sometimes(mirrored).float()), zoom / aspect
    across = torch.stack([wide * angle.cos(), -tall * angle.sin(), around(0.08)], dim=1)
    down = torch.stack([wide * angle.sin(), tall * angle.cos(), around(0.08)], dim=1)
    maps = torch.stack([across, down], dim=1)

    x = warp(images.float().unsqueeze(1), maps, mode="bicubic")
    x = x + each(around(0.9).clamp_min(-1)) * (x - blurred(x, side // 2))
    coarse = blurred(x, max(1, side // 14))
    x = x + each(around(0.5).clamp_min(0)) * (x - coarse)
    column, row = places(maps, side)[:, None].unbind(-1)
    markers = (column.abs() > 0.66) & (row < -0.55)  # "PORTABLE" and the like would give the view away
    x = torch.where(markers & each(sometimes(0.4)), coarse, x)
    shading = functional.interpolate(torch.randn(count, 1, 3, 3, device=device), side, mode="bilinear")
    x = x * (1 + 0.04 * strength * shading)
    low, high = each(around(0.08).clamp_min(0)), 1 - each(around(0.08).clamp_min(0))
    x = ((x - low) / (high - low)).clamp(0, 1) ** each(around(0.5).exp())
    x = x + torch.randn_like(x) * each(around(0.012).clamp_min(0))
    return x.clamp(0, 1).squeeze(1), maps


def places(maps: Tensor, side: int) -> Tensor:
    """(batch, side, side, 2): where on the original film each cell of the changed image lies, -1 to 1."""
    with torch.autocast(maps.device.type, enabled=False):
        return functional.affine_grid(maps, [len(maps), 1, side, side], align_corners=False)


def warp(images: Tensor, maps: Tensor, side: int | None = None, mode: str = "bilinear") -> Tensor:
    """Resample (batch, channels, side, side) under affine maps, in full precision."""
    with torch.autocast(images.device.type, enabled=False):
        return functional.grid_sample(
            images, places(maps, side or images.shape[-1]), mode, align_corners=False
        )
