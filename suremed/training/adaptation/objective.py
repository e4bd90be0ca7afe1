"""What the encoder and its patch heads are trained to do."""

import random
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from suremed.datasets.example import Example
from suremed.domain.vocabulary import View
from suremed.networks.base_models import locate
from suremed.networks.devices import best_device
from suremed.training.adaptation.films import UNKNOWN, Film, Lesson, lesson
from suremed.training.augmentation import augment, places, warp
from suremed.training.precision import half_precision
from suremed.vision.backbones import TransformersBackbone
from suremed.vision.encoder import Encoder
from suremed.vision.heads import OUTPUTS, Maps, PatchHeads, pool, regions_of
from suremed.vision.specs import EncoderSpec

_REGION_WEIGHTS = (1, 0.4, 0.4, 0.2, 0.2)
_EXTENT_WEIGHT, _OUTLINE_WEIGHT, _TRAIT_WEIGHT = 8, 40, 0.3
_MIRRORED = 0.3
_BIAS_GAIN = 10
"""Lets the biases move faster than Adam's step alone would."""


class Mapper(nn.Module):
    """An encoder with its heads."""

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        self.encoder = Encoder(spec)
        self.heads = PatchHeads.beside(locate(spec.model), self.encoder.width)
        if best_device().type == "cpu":  # a processor's fused attention is slower in bfloat16 than the plain
            self.backbone.model.set_attn_implementation("eager")

    @property
    def backbone(self) -> TransformersBackbone:
        return cast(TransformersBackbone, self.encoder.backbone)

    def forward(self, images: Tensor) -> Maps:
        with half_precision(images.device):
            encoded = self.encoder(images)
        return self.heads(encoded.tokens.float(), encoded.class_token.float())


class AdaptationObjective(nn.Module):
    """Each collection, at each image size, has a bias of its own, so that neither tells a finding.

    For the same reason PA against AP is learnt only from collections that have both.
    """

    def __init__(
        self, student: Mapper, examples: Sequence[Example], drawn: float, teacher: Mapper | None
    ) -> None:
        super().__init__()
        self.student, self.teacher, self._drawn = student, teacher, drawn
        self._sources = sorted({example.source for example in examples})
        self._with_ap = {e.source for e in examples if any(i.views == {View.AP} for i in e.images)}
        self.source_bias = nn.Parameter(torch.zeros(len(self._sources) * 3 * len(OUTPUTS)))
        self.extent_bias = nn.Parameter(torch.zeros(len(OUTPUTS)))

    def forward(self, batch: Sequence[tuple[Film, random.Random]]) -> Tensor:
        size, device = self.student.encoder.spec.working_size, self.source_bias.device
        lessons = [
            lesson(film, size, self._drawn, film.example.source in self._with_ap, rng) for film, rng in batch
        ]
        known = Lesson(*(torch.stack(column).to(device) for column in zip(*lessons, strict=True)))
        images, moves = augment(known.pixels, mirrored=_MIRRORED)
        maps = self.student(images)
        regions = regions_of(places(moves, self.student.encoder.grid))
        sources = [self._sources.index(film.example.source) for film, _ in batch]
        bias = _BIAS_GAIN * self.source_bias.view(-1, 3, len(OUTPUTS))[sources, known.small]
        regional = _loss(pool(maps.patches, regions) + bias[..., None], known.labels)
        loss = (regional * regional.new_tensor(_REGION_WEIGHTS)).sum()
        loss = loss + self._dense(maps, known, moves)
        mirrored = torch.where(known.traits[:, 0] == 1, UNKNOWN, (moves[:, 0, 0] < 0).float())
        traits = torch.cat([known.traits, mirrored[:, None]], 1)
        loss = loss + _TRAIT_WEIGHT * _loss(maps.traits, traits).sum()
        if self.teacher:
            loss = loss + self._taught(self.teacher, maps, images, moves)
        return loss / len(batch)

    def _dense(self, maps: Maps, known: Lesson, moves: Tensor) -> Tensor:
        inside = functional.adaptive_avg_pool2d(warp(known.extent, moves), self.student.encoder.grid)
        extent = _loss(maps.patches + _BIAS_GAIN * self.extent_bias[:, None], inside.flatten(2)).mean(-1)
        masks = warp(known.outlines.clamp_min(0), moves, maps.outlines.shape[-1])
        outlines = _loss(maps.outlines, masks).mean((2, 3)) * (known.outlines[:, :, 0, 0] != UNKNOWN)
        return _EXTENT_WEIGHT * (extent * known.has_extent).sum() + _OUTLINE_WEIGHT * outlines.sum()

    def _taught(self, teacher: Mapper, maps: Maps, images: Tensor, moves: Tensor) -> Tensor:
        """Match the teacher's regional logits, outlines and traits."""
        with torch.no_grad():
            taught = teacher.eval()(images)
        ours = pool(maps.patches, regions_of(places(moves, self.student.encoder.grid)))
        theirs = pool(taught.patches, regions_of(places(moves, teacher.encoder.grid)))
        outlines = functional.interpolate(taught.outlines, maps.outlines.shape[-2:], mode="bilinear")
        return (
            (_loss(ours, theirs.sigmoid()) * ours.new_tensor(_REGION_WEIGHTS)).sum()
            + 10 * _loss(maps.outlines, outlines.sigmoid()).mean((1, 2, 3)).sum()
            + _TRAIT_WEIGHT * _loss(maps.traits, taught.traits.sigmoid()).sum()
        )


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    each = functional.binary_cross_entropy_with_logits(logits, labels.clamp(0, 1), reduction="none")
    return each * (labels != UNKNOWN)
