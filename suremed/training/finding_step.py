"""Teaches the resampler's disease queries findings, sides and places, on the frozen encoder's tokens."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from suremed.datasets.example import Example
from suremed.domain.observation import CONCEPTS, Concept
from suremed.domain.vocabulary import FINDINGS, Side
from suremed.metrics import clinical
from suremed.training.cache import Source
from suremed.training.recipe import Recipe
from suremed.training.studies import TrainingStudy, draw_views
from suremed.vision.finding_head import SIDES, FindingHead, QueryReadout
from suremed.vision.resampler import Resampled, Resampler

_AUXILIARY_WEIGHT = 0.5
_SIDE_WEIGHT = 0.05
_PLACE_WEIGHT = 0.05
_MASK_SIDE = 32
_LEAST_SPREAD = 0.01
_IMAGE_HALF = {Side.RIGHT: (0.0, 0.0, 0.5, 1.0), Side.LEFT: (0.5, 0.0, 1.0, 1.0)}


def label_matrix(examples: Sequence[Example]) -> Tensor:
    """(examples, findings): 1, 0, or NaN where unknown."""
    return torch.from_numpy(clinical.label_matrix(example.labels for example in examples)).float()


def concept_matrix(examples: Sequence[Example]) -> Tensor:
    """The same for (examples, concepts)."""
    rows = [[math.nan if (has := e.has(c)) is None else float(has) for c in CONCEPTS] for e in examples]
    return torch.tensor(rows).view(-1, len(CONCEPTS))


def masked_bce(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy in which NaN targets count for nothing."""
    known = (~targets.isnan()).float()
    return functional.binary_cross_entropy_with_logits(logits.float(), targets.nan_to_num(), known)


class FindingObjective(nn.Module):
    """Queries beyond the 13 learn the commonest other concepts, so that a decoder can be told of them too.

    Each collection has its own offsets, so that nothing is gained by telling them apart.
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
    ) -> None:
        super().__init__()
        self.recipe, self.source = recipe, source
        self.resampler, self.head = resampler, head
        counts = Counter(c for e in examples for c in CONCEPTS[len(FINDINGS) :] if e.findings and e.has(c))
        self.others = [concept for concept, _ in counts.most_common(recipe.resampler.queries - len(FINDINGS))]
        self.auxiliary = QueryReadout(len(FINDINGS), len(self.others), resampler.queries.shape[1])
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

    def forward(self, batch: Sequence[tuple[TrainingStudy, random.Random]]) -> Tensor:
        device, settings = self.offsets.device, self.recipe.findings
        examples = [study.example for study, _ in batch]
        views = draw_views(batch, self.recipe.lateral_dropout if settings.laterals else 1.0)
        inputs = self.source(views.paths).to(device).float()
        places = torch.stack([_place_masks(example) for example in examples]).to(device)
        resampled = views.resample(self.resampler, (inputs - self.mean) / self.spread)
        logits = self.head(resampled)
        offsets = self.offsets[[self.collections.index(example.source) for example in examples]]
        return (
            masked_bce(logits.present + offsets, label_matrix(examples).to(device))
            + _AUXILIARY_WEIGHT * self._auxiliary_loss(resampled, examples)
            + _SIDE_WEIGHT * _side_loss(logits.side, examples)
            + _PLACE_WEIGHT * _place_loss(resampled.attention[:, : len(FINDINGS)], places)
        )

    def _auxiliary_loss(self, resampled: Resampled, examples: Sequence[Example]) -> Tensor | float:
        if not self.others:
            return 0.0
        truth = concept_matrix(examples)[:, [CONCEPTS.index(concept) for concept in self.others]]
        return masked_bce(self.auxiliary(resampled), truth.to(self.offsets.device))


def _prevalence_offsets(examples: Sequence[Example], collections: Sequence[str]) -> Tensor:
    labels = [label_matrix([e for e in examples if e.source == name]) for name in collections]
    odds = torch.stack([matrix.nanmean(0).logit(eps=0.005) for matrix in labels])
    return (odds - odds.nanmean(0)).nan_to_num()


def _side_loss(logits: Tensor, examples: Sequence[Example]) -> Tensor:
    sides = ([example.side(Concept(finding)) for finding in FINDINGS] for example in examples)
    targets = torch.tensor([[SIDES.index(side) if side else -1 for side in row] for row in sides])
    total = functional.cross_entropy(
        logits.flatten(0, 1).float(), targets.flatten().to(logits.device), ignore_index=-1, reduction="sum"
    )
    return total / len(examples)


def _place_masks(example: Example) -> Tensor:
    """(findings, side, side): a finding's boxes, or else the half of the image that its side names."""
    masks = torch.zeros(len(FINDINGS), _MASK_SIDE, _MASK_SIDE)
    halves = {
        f: (_IMAGE_HALF[side],)
        for f in FINDINGS
        if (side := example.side(Concept(f))) in _IMAGE_HALF and side
    }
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
