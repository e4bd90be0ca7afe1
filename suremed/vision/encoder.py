"""The vision encoder E_v (Eqs 1-2)."""

import copy
import inspect
import math
from pathlib import Path
from typing import NamedTuple

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from suremed.errors import InputError
from suremed.networks.base_models import locate
from suremed.networks.lora import add_lora, block_linears
from suremed.networks.spec import SHARD_BYTES
from suremed.vision.preprocessing import equalise
from suremed.vision.specs import EncoderSpec


class Encoded(NamedTuple):
    tokens: Tensor
    """(batch, patches, width): H of Eqs 1-2, row by row."""
    lead: Tensor
    """(batch, width): the class token, or the first patch where there is none."""


def summarise(tokens: Tensor) -> Tensor:
    """The whole image, for the view classifier: the tokens' mean, and its slopes down and across."""
    grid = math.ceil(math.sqrt(tokens.shape[1]))
    ramp = torch.linspace(-1, 1, grid, device=tokens.device)
    weights = torch.stack(
        [torch.ones_like(ramp).repeat(grid), ramp.repeat_interleave(grid), ramp.repeat(grid)]
    )
    return (weights[:, -tokens.shape[1] :] @ tokens.float()).flatten(1) / tokens.shape[1]


class Encoder(nn.Module):
    """A transformers vision transformer. One pass serves view repair, the filter and the drafter."""

    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, folder: Path | None = None) -> None:
        """`folder` holds other weights than those of `spec.model`."""
        super().__init__()
        self.spec = spec
        model = transformers.AutoModel.from_pretrained(folder or locate(spec.model), dtype=torch.float32)
        self.backbone = getattr(model, "vision_model", model).requires_grad_(False)
        config = self.backbone.config
        if spec.blocks:
            if spec.blocks > config.num_hidden_layers:
                raise InputError(spec.model, f"it has {config.num_hidden_layers} blocks, not {spec.blocks}")
            del self.blocks[spec.blocks :]
            config.num_hidden_layers = spec.blocks
        self.width: int = config.hidden_size
        self.size: int = spec.size or config.image_size
        self.grid: int = self.size // config.patch_size
        self._options = {"output_hidden_states": True}
        if "interpolate_pos_encoding" in inspect.signature(self.backbone.forward).parameters:
            self._options["interpolate_pos_encoding"] = self.size != config.image_size
        if spec.lora_rank:
            add_lora(self.backbone, block_linears(self.backbone), spec.lora_rank, spec.lora_rank)
        self.register_buffer("mean", torch.tensor(spec.mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(spec.std).view(3, 1, 1), persistent=False)
        self.eval()

    @property
    def blocks(self) -> nn.ModuleList:
        return next(part for part in self.backbone.modules() if isinstance(part, nn.ModuleList))

    def save(self, folder: Path) -> None:
        """In half precision and transformers' own layout, which outlives its renaming of layers."""
        copy.deepcopy(self.backbone).half().save_pretrained(folder, max_shard_size=SHARD_BYTES)

    def forward(self, images: Tensor) -> Encoded:
        """Eqs 1-2, for squashed images (batch, side, side) over 0-1."""
        output = self.backbone(pixel_values=self._pixel_values(images), **self._options)
        last, hidden = output.last_hidden_state, output.hidden_states
        earlier = [self._normalised(states) for states in hidden[-self.spec.layers : -1]]
        patches = slice(self.spec.drop_first_patch - self.grid**2, None)
        tokens = (sum(earlier, start=last) / (1 + len(earlier)))[:, patches]
        return Encoded(tokens, last[:, 0])

    def _pixel_values(self, images: Tensor) -> Tensor:
        images = (equalise(images) if self.spec.equalise else images.float()).unsqueeze(1)
        if images.shape[-1] != self.size:
            images = functional.interpolate(images, (self.size, self.size), mode="bicubic", antialias=True)
        return (images - self.mean) / self.std

    def _normalised(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states, (self.width,))
