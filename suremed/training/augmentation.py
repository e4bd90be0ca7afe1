"""Random changes of the kind that separate one hospital's images from another's."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def augment(images: Tensor, strength: float = 1.0) -> tuple[Tensor, Tensor]:
    """Change framing, contrast, sharpness and noise of (batch, side, side) over 0-1.

    Also returns the affine maps (batch, 2, 3), with which `warp` moves masks the same way.
    """
    count, device = len(images), images.device

    def around(spread: float) -> Tensor:
        return (torch.rand(count, device=device) * 2 - 1) * spread * strength

    angle, zoom, aspect = around(math.radians(9)), (around(0.14) - 0.03).exp(), around(0.08).exp()
    across = torch.stack([zoom * aspect * angle.cos(), -zoom * angle.sin(), around(0.1)], dim=1)
    down = torch.stack([zoom * angle.sin(), zoom / aspect * angle.cos(), around(0.1)], dim=1)
    maps = torch.stack([across, down], dim=1)

    def each(values: Tensor) -> Tensor:
        return values.view(-1, 1, 1, 1)

    x = warp(images.float().unsqueeze(1), maps)
    x = x + each(around(0.8).clamp_min(-1)) * (x - functional.avg_pool2d(x, 3, 1, 1, count_include_pad=False))
    shading = functional.interpolate(
        torch.randn(count, 1, 3, 3, device=device), x.shape[-2:], mode="bilinear"
    )
    x = x * (1 + 0.04 * strength * shading)
    low, high = each(around(0.12).clamp_min(0)), 1 - each(around(0.12).clamp_min(0))
    x = ((x - low) / (high - low)).clamp(0, 1) ** each(around(0.5).exp())
    x = x + torch.randn_like(x) * each(around(0.012).clamp_min(0))
    return x.clamp(0, 1).squeeze(1), maps


def warp(images: Tensor, maps: Tensor) -> Tensor:
    """Resample (batch, channels, side, side) under affine maps, in full precision."""
    with torch.autocast(images.device.type, enabled=False):
        grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
        return functional.grid_sample(images, grid, align_corners=False)
