"""Linear heads on the encoder's tokens: each concept's logit at each patch, outlines and traits."""

import json
import math
from pathlib import Path
from typing import NamedTuple, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from suremed.domain.observation import CONCEPTS

CATHETER, IMPLANT, ABNORMAL = "Catheter", "Implanted Device", "Abnormal"
OUTPUTS = (*map(str, CONCEPTS), CATHETER, IMPLANT, ABNORMAL)
ORGANS = ("right lung", "left lung", "heart")
TRAITS = ("lateral", "AP", "mirrored")
REGIONS = ("whole", "right", "left", "top", "bottom")
OUTLINE_CELLS = 7
"""Outlines have this many cells along each side of a patch."""

_WEIGHTS, _NAMES = "heads.safetensors", "concepts.json"


class Maps(NamedTuple):
    patches: Tensor
    """(batch, outputs, patches): logits, row by row."""
    outlines: Tensor
    """(batch, organs, rows, columns): logits."""
    traits: Tensor
    """(batch, traits): logits."""


class PatchHeads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.findings = nn.Linear(width, len(OUTPUTS))
        self.anatomy = nn.Linear(width, len(ORGANS) * OUTLINE_CELLS**2)
        self.traits = nn.Linear(width, len(TRAITS))
        nn.init.normal_(self.findings.weight, std=0.002)
        nn.init.constant_(self.findings.bias, -4.0)

    def forward(self, tokens: Tensor, class_token: Tensor) -> Maps:
        """`tokens` are (batch, patches, width), and `class_token` is (batch, width)."""
        grid = math.ceil(math.sqrt(tokens.shape[1]))
        outlines = self.anatomy(square(tokens)).transpose(1, 2).unflatten(2, (grid, grid))
        return Maps(
            self.patches(tokens),
            functional.pixel_shuffle(outlines, OUTLINE_CELLS).float(),
            self.traits(class_token).float(),
        )

    def patches(self, tokens: Tensor) -> Tensor:
        return self.findings(square(tokens)).transpose(1, 2).float()

    @classmethod
    def beside(cls, encoder: Path, width: int) -> Self:
        """The heads in an encoder's folder, matched by name. What the folder lacks starts untrained."""
        heads = cls(width)
        if not has_heads(encoder):
            return heads
        weights = {name: tensor.float() for name, tensor in load_file(encoder / _WEIGHTS).items()}
        rows = {entry["name"]: row for row, entry in enumerate(json.loads((encoder / _NAMES).read_bytes()))}
        for name, fresh in heads.findings.state_dict(prefix="findings.").items():
            weights[name] = torch.stack(
                [
                    weights[name][rows[output]] if output in rows else fresh[at]
                    for at, output in enumerate(OUTPUTS)
                ]
            )
        heads.load_state_dict(weights)
        return heads

    def save(self, encoder: Path) -> None:
        save_file(
            {name: weight.half().cpu() for name, weight in self.state_dict().items()}, encoder / _WEIGHTS
        )
        (encoder / _NAMES).write_text(
            json.dumps([{"name": name} for name in OUTPUTS]) + "\n", encoding="utf-8"
        )


def has_heads(encoder: Path) -> bool:
    return (encoder / _WEIGHTS).is_file()


def square(tokens: Tensor) -> Tensor:
    """Fill the grid of (batch, patches, width) again where the encoder drops its first patch."""
    missing = math.ceil(math.sqrt(tokens.shape[1])) ** 2 - tokens.shape[1]
    return torch.cat([tokens[:, :missing], tokens], 1) if missing else tokens


def film_regions(patches: Tensor) -> Tensor:
    """(1, regions, patches) for the logits (batch, outputs, patches) of films that lie as they were taken."""
    grid = math.isqrt(patches.shape[-1])
    unmoved = torch.eye(2, 3, device=patches.device)[None]
    return regions_of(functional.affine_grid(unmoved, [1, 1, grid, grid], align_corners=False))


def regions_of(places: Tensor) -> Tensor:
    """(batch, regions, patches), from each patch's x and y on the film (batch, rows, columns, 2), -1 to 1.

    The patient's right is the film's left.
    """
    x, y = places.flatten(1, 2).unbind(-1)
    return torch.stack([torch.ones_like(x), x < 0, x >= 0, y < -0.4, y > 0.15], 1).float()


def pool(patches: Tensor, regions: Tensor) -> Tensor:
    """Each output's logit in each region, (batch, outputs, regions): odds add up over patches."""
    peak = patches.amax(-1, keepdim=True).detach()
    odds = (patches - peak).exp() @ regions.transpose(1, 2) / patches.shape[-1]
    return (odds + 1e-12).log() + peak
