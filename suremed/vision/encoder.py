"""The vision encoder E_v (Eqs 1-2)."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from suremed.domain.case import Radiograph
from suremed.networks.base_models import locate
from suremed.vision.backbones import TransformersBackbone, TunedDinov2
from suremed.vision.preprocessing import equalise, squash
from suremed.vision.specs import EncoderSpec


class Encoded(NamedTuple):
    tokens: Tensor
    """(batch, patches, width): H of Eqs 1-2, row by row."""
    class_token: Tensor
    """(batch, width); the first patch where the model has no class token."""
    early_token: Tensor
    """The same, a third of the way through the blocks, where it still tells what kind of picture this is."""

    def packed(self) -> Tensor:
        """(batch, 2 + patches, width), for storage."""
        return torch.cat([self.class_token[:, None], self.early_token[:, None], self.tokens], 1)

    @classmethod
    def unpacked(cls, rows: Tensor) -> "Encoded":
        return cls(rows[:, 2:], rows[:, 0], rows[:, 1])

    def summary(self) -> Tensor:
        """For the view classifier: the tokens' mean, its slopes down and across, and the early token."""
        tokens = self.tokens.float()
        grid = math.ceil(math.sqrt(tokens.shape[1]))
        ramp = torch.linspace(-1, 1, grid, device=tokens.device)
        weights = torch.stack(
            [torch.ones_like(ramp).repeat(grid), ramp.repeat_interleave(grid), ramp.repeat(grid)]
        )
        pooled = (weights[:, -tokens.shape[1] :] @ tokens).flatten(1) / tokens.shape[1]
        return torch.cat([pooled, self.early_token.float()], 1)


class Encoder(nn.Module):
    """A transformers vision transformer. One pass serves view repair, the filter and the drafter."""

    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, folder: Path | None = None, *, tuned: bool = False) -> None:
        """`folder` holds other weights than those of `spec.model`. A `tuned` encoder cannot be trained."""
        super().__init__()
        self.spec, folder = spec, folder or locate(spec.model)
        quick = tuned and TunedDinov2.can_run(folder, spec)
        self.backbone = TunedDinov2(folder) if quick else TransformersBackbone(folder, spec)
        self.width: int = self.backbone.width
        self.size: int = self.backbone.size
        self.grid: int = self.size // self.backbone.patch_size
        self.register_buffer("mean", torch.tensor(spec.mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(spec.std).view(3, 1, 1), persistent=False)
        self.eval()

    def forward(self, images: Tensor) -> Encoded:
        """Eqs 1-2, for squashed images (batch, side, side) over 0-1."""
        last, hidden = self.backbone(self._pixel_values(images))
        earlier = [self._normalised(states) for states in hidden[-self.spec.layers : -1]]
        patches = slice(self.spec.drop_first_patch - self.grid**2, None)
        tokens = (sum(earlier, start=last) / (1 + len(earlier)))[:, patches]
        return Encoded(tokens, last[:, 0], self._normalised(hidden[max(1, len(hidden) // 3)][:, 0]))

    def read(self, images: Sequence[Radiograph]) -> Encoded:
        squashed = torch.stack([squash(image.pixels, self.spec.working_size) for image in images])
        return self(squashed.to(self.mean.device))

    def _pixel_values(self, images: Tensor) -> Tensor:
        images = (equalise(images) if self.spec.equalise else images.float()).unsqueeze(1)
        if images.shape[-1] != self.size:
            images = functional.interpolate(images, (self.size, self.size), mode="bicubic", antialias=True)
        return (images - self.mean) / self.std

    def _normalised(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states, (self.width,))
