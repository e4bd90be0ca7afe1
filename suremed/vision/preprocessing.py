"""What every image goes through before the encoder, in training and in use."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

_BINS = 256
_CLIP = 3.0
"""No grey level counts for more than this many times its share, or a flat background's noise is stretched."""


def squash(pixels: NDArray[np.uint16], size: int) -> Tensor:
    """(rows, columns) -> (size, size) over 0-1. Nothing is cropped: apices and angles must stay in."""
    image = Image.fromarray(pixels.astype(np.float32))
    image = image.resize((size, size), Image.Resampling.BICUBIC, reducing_gap=3.0)
    return torch.from_numpy(np.asarray(image) / np.float32(65535)).clamp(0, 1)


def equalise(images: Tensor) -> Tensor:
    """Flatten each histogram of (batch, rows, columns), which undoes most of a hospital's windowing."""
    flat = images.flatten(1).float()
    low, high = flat.aminmax(dim=1, keepdim=True)
    position = (flat - low) / (high - low).clamp_min(1e-6) * (_BINS - 1)
    below = position.long().clamp_max(_BINS - 2)
    share = position - below
    counts = (
        flat.new_zeros(len(flat), _BINS).scatter_add_(1, below, 1 - share).scatter_add_(1, below + 1, share)
    )
    counts = counts.clamp_max(_CLIP * flat.shape[1] / _BINS)
    levels = (counts.cumsum(1) - counts / 2) / counts.sum(1, keepdim=True)
    return torch.lerp(levels.gather(1, below), levels.gather(1, below + 1), share).view_as(images)
