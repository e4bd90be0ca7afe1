"""The image model: adapts the encoder, and teaches the disease queries findings, sides and places."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from suremed.datasets.example import Example
from suremed.evaluation import clinical
from suremed.model.encoder import Encoder
from suremed.model.finding_head import SIDES, FindingHead, FindingLogits, QueryReadout
from suremed.model.resampler import Resampled, Resampler
from suremed.training.augmentation import augment, warp
from suremed.training.cache import Source
from suremed.training.recipe import Recipe
from suremed.training.studies import Study, draw_views, first_views
from suremed.vocabulary import FINDINGS, Side, View

_AUXILIARY_WEIGHT = 0.5
_SIDE_WEIGHT = 0.05
_PLACE_WEIGHT = 0.05
_MASK_SIDE = 32
_LEAST_SPREAD = 0.01
_MIRRORED = {Side.LEFT: Side.RIGHT, Side.RIGHT: Side.LEFT, Side.BILATERAL: Side.BILATERAL}
_IMAGE_HALF = {Side.RIGHT: (0.0, 0.0, 0.5, 1.0), Side.LEFT: (0.5, 0.0, 1.0, 1.0)}


def label_matrix(examples: Sequence[Example]) -> Tensor:
    """(examples, findings): 1, 0, or NaN where unknown."""
    return torch.from_numpy(clinical.label_matrix(example.labels for example in examples)).float()


def masked_bce(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy in which NaN targets count for nothing."""
    known = (~targets.isnan()).float()
    return functional.binary_cross_entropy_with_logits(logits.float(), targets.nan_to_num(), known)


class FindingObjective(nn.Module):
    """The loss of the finding step.

    With an `encoder`, `source` gives images; without one it gives cached tokens. Queries beyond the 13
    learn the commonest other codes and AP against PA, which gives the encoder more to learn from.
    Each collection has its own offsets, so that the encoder gains nothing by telling them apart.
    """

    mean: Tensor
    spread: Tensor

    def __init__(
        self,
        recipe: Recipe,
        examples: Sequence[Example],
        source: Source,
        resampler: Resampler,
        head: FindingHead,
        encoder: Encoder | None = None,
    ) -> None:
        super().__init__()
        self.recipe, self.source = recipe, source
        self.encoder, self.resampler, self.head = encoder, resampler, head
        spare = recipe.resampler.queries - len(FINDINGS)
        counts = Counter(
            (e.source, code) for e in examples for code in sorted(e.codes) if code not in FINDINGS
        )
        self.codes = [code for code, _ in counts.most_common(max(spare - 1, 0))]
        self.auxiliary_count = min(spare, len(self.codes) + 1)
        self.auxiliary = QueryReadout(len(FINDINGS), self.auxiliary_count, resampler.queries.shape[1])
        self.collections = sorted({example.source for example in examples})
        self.offsets = nn.Parameter(_prevalence_offsets(examples, self.collections))
        self.register_buffer("mean", torch.zeros(resampler.queries.shape[1]))
        self.register_buffer("spread", torch.ones(resampler.queries.shape[1]))

    @contextmanager
    def standardising(self, sample: Tensor) -> Iterator[None]:
        """Train inside this on tokens standardised like `sample`; the resampler then takes plain ones.

        A few of an encoder's channels are far larger than the rest, and would otherwise drown them.
        """
        tokens = sample.flatten(0, 1).float()
        self.mean.copy_(tokens.mean(0))
        self.spread.copy_(tokens.std(0).clamp_min(_LEAST_SPREAD))
        yield
        for view in (self.resampler.frontal, self.resampler.lateral):
            view.absorb(self.mean, self.spread)

    def forward(self, batch: Sequence[tuple[Study, random.Random]]) -> Tensor:
        device, settings = self.offsets.device, self.recipe.findings
        examples = [study.example for study, _ in batch]
        views = draw_views(batch, self.recipe.lateral_dropout if settings.laterals else 1.0)
        inputs = self.source(views.paths).to(device).float()
        places = torch.stack([_place_masks(example) for example in examples]).to(device)
        mirrored = [bool(self.encoder) and settings.mirror and rng.random() < 0.5 for _, rng in batch]
        if self.encoder:
            flip = torch.tensor(mirrored + [rng.random() < 0.5 for _, rng in batch], device=device)[
                : len(inputs)
            ]
            inputs = torch.where(flip[:, None, None], inputs.flip(-1), inputs)
            places = torch.where(flip[: len(batch), None, None, None], places.flip(-1), places)
            if settings.augment:
                inputs, maps = augment(inputs)
                places = warp(places, maps[: len(batch)])
            inputs = self.encoder(inputs).tokens
        resampled = views.resample(self.resampler, (inputs - self.mean) / self.spread)
        logits = self.head(resampled)
        offsets = self.offsets[[self.collections.index(example.source) for example in examples]]
        return (
            masked_bce(logits.present + offsets, label_matrix(examples).to(device))
            + _AUXILIARY_WEIGHT * self._auxiliary_loss(resampled, examples)
            + _SIDE_WEIGHT * _side_loss(logits.side, examples, mirrored)
            + _PLACE_WEIGHT * _place_loss(resampled.attention[:, : len(FINDINGS)], places)
        )

    def _auxiliary_loss(self, resampled: Resampled, examples: Sequence[Example]) -> Tensor | float:
        if not self.auxiliary_count:
            return 0.0
        rows = [
            [_is_ap(e)]
            + [
                code in e.codes if e.source == source and e.labels else math.nan
                for source, code in self.codes
            ]
            for e in examples
        ]
        return masked_bce(self.auxiliary(resampled), self.offsets.new_tensor(rows))


@torch.no_grad()
def predict(
    studies: Sequence[Study], tokens: Source, resampler: Resampler, head: FindingHead, laterals: bool
) -> FindingLogits:
    """Raw logits on the CPU, one row for each study."""
    resampler.eval()
    parts = [
        head(first_views(studies[start : start + 32], laterals).read(resampler, tokens))
        for start in range(0, len(studies), 32)
    ]
    return FindingLogits(*(torch.cat(column).float().cpu() for column in zip(*parts, strict=True)))


def _prevalence_offsets(examples: Sequence[Example], collections: Sequence[str]) -> Tensor:
    labels = [label_matrix([e for e in examples if e.source == name]) for name in collections]
    odds = torch.stack([matrix.nanmean(0).logit(eps=0.005) for matrix in labels])
    return (odds - odds.nanmean(0)).nan_to_num()


def _is_ap(example: Example) -> float:
    views = {view for image in example.images if image.frontal for view in image.views}
    return float(View.AP in views) if len(views) == 1 else math.nan


def _side_loss(logits: Tensor, examples: Sequence[Example], mirrored: Sequence[bool]) -> Tensor:
    targets = torch.full(logits.shape[:2], -1)
    for row, (example, flipped) in enumerate(zip(examples, mirrored, strict=True)):
        for finding, side in example.sides.items():
            targets[row, FINDINGS.index(finding)] = SIDES.index(_MIRRORED[side] if flipped else side)
    total = functional.cross_entropy(
        logits.flatten(0, 1).float(), targets.flatten().to(logits.device), ignore_index=-1, reduction="sum"
    )
    return total / len(examples)


def _place_masks(example: Example) -> Tensor:
    """(findings, side, side): a finding's boxes, or else the half of the image that its side names."""
    masks = torch.zeros(len(FINDINGS), _MASK_SIDE, _MASK_SIDE)
    halves = {finding: (_IMAGE_HALF[side],) for finding, side in example.sides.items() if side in _IMAGE_HALF}
    for finding, boxes in {**halves, **example.boxes}.items():
        for box in boxes:
            left, top, right, bottom = (edge * _MASK_SIDE for edge in box)
            masks[FINDINGS.index(finding), int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = 1
    return masks


def _place_loss(attention: Tensor, masks: Tensor) -> Tensor:
    """Minus the log of the attention that falls where the finding is, for those with a known place."""
    grid = math.ceil(math.sqrt(attention.shape[-1]))
    inside = functional.adaptive_avg_pool2d(masks, grid).flatten(2)[..., -attention.shape[-1] :]
    peak = inside.amax(-1, keepdim=True)
    share = (attention.float() * inside / peak.clamp_min(1e-6)).sum(-1)
    return -((share + 1e-3).log() * (peak.squeeze(-1) > 0)).sum() / len(masks)
