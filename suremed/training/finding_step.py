"""Teaches the resampler's disease queries findings, sides and places, on the frozen encoder's tokens."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from suremed.datasets.example import Example
from suremed.domain.observation import CONCEPTS, Concept
from suremed.domain.vocabulary import FINDINGS, Side
from suremed.training.context import Training
from suremed.training.probe import fit_probe
from suremed.training.studies import TrainingStudy, concept_matrix, draw_views, label_matrix
from suremed.training.workspace import Parts, fingerprint, halved
from suremed.vision.encoder import Encoded
from suremed.vision.finding_head import SIDES, FindingHead, QueryReadout
from suremed.vision.resampler import Resampled, Resampler

_AUXILIARY_WEIGHT = 0.5
_SIDE_WEIGHT = 0.05
_PLACE_WEIGHT = 0.05
_MASK_SIDE = 32
_SAMPLED_STUDIES, _LEAST_SPREAD = 64, 0.01
_IMAGE_HALF = {Side.RIGHT: (0.0, 0.0, 0.5, 1.0), Side.LEFT: (0.5, 0.0, 1.0, 1.0)}


def findings_key(training: Training) -> str:
    recipe = training.recipe
    settings = recipe.favr, recipe.lateral_dropout, recipe.resampler, recipe.findings
    return fingerprint(training.key, training.corpus.labels_key, recipe.seed, settings)


def train_findings(training: Training) -> Parts:
    """The resampler and the finding head."""
    key, schedule = f"findings-{findings_key(training)}", training.recipe.findings

    def fit() -> Parts:
        wanted, labelled = schedule.collections, training.corpus.labelled("train")
        studies = [study for study in labelled if wanted is None or study.example.source in wanted]
        resampler, head = finding_modules(training)
        nn.init.normal_(resampler.queries)  # queries that start near zero are slow to look anywhere
        objective = _Objective(training, studies, resampler, head)
        training.workspace.fit(key, objective, studies, schedule)
        for view in (resampler.frontal, resampler.lateral):
            view.absorb(objective.mean, objective.spread)
        if schedule.probe:
            fit_probe(head.probe, studies, training.features, schedule)
        return {"resampler": halved(resampler.state_dict()), "findings": halved(head.state_dict())}

    return training.workspace.step(key, fit)


def finding_modules(training: Training, parts: Parts | None = None) -> tuple[Resampler, FindingHead]:
    """With the weights in `parts`, or untrained."""
    width, device = training.encoder.width, training.workspace.device
    resampler, head = Resampler(training.recipe.resampler, width), FindingHead(width)
    if parts:
        resampler.load_state_dict(parts["resampler"])
        head.load_state_dict(parts["findings"])
    return resampler.to(device), head.to(device)


def masked_bce(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy in which NaN targets count for nothing."""
    known = (~targets.isnan()).float()
    return functional.binary_cross_entropy_with_logits(logits.float(), targets.nan_to_num(), known)


class _Objective(nn.Module):
    """Queries beyond the 13 learn the commonest other concepts, so that a decoder can be told of them too.

    Each collection has its own offsets, so that nothing is gained by telling them apart.
    The tokens are standardised, since a few of an encoder's channels would otherwise drown the rest.
    """

    def __init__(
        self, training: Training, studies: Sequence[TrainingStudy], resampler: Resampler, head: FindingHead
    ) -> None:
        super().__init__()
        recipe, examples = training.recipe, [study.example for study in studies]
        self._features = training.features
        self._lateral_dropout = recipe.lateral_dropout if recipe.findings.laterals else 1.0
        self.resampler, self.head = resampler, head
        counts = Counter(c for e in examples for c in CONCEPTS[len(FINDINGS) :] if e.findings and e.has(c))
        self.others = [concept for concept, _ in counts.most_common(recipe.resampler.queries - len(FINDINGS))]
        self.auxiliary = QueryReadout(len(FINDINGS), len(self.others), resampler.queries.shape[1])
        self.collections = sorted({example.source for example in examples})
        self.offsets = nn.Parameter(_prevalence_offsets(examples, self.collections))
        sample = [study.frontals[0] for study in studies[:: 1 + len(studies) // _SAMPLED_STUDIES]]
        tokens = training.features(sample).tokens.flatten(0, 1)
        self.mean, self.spread = tokens.mean(0), tokens.std(0).clamp_min(_LEAST_SPREAD)

    def _standardised(self, paths: Sequence[Path]) -> Encoded:
        encoded = self._features(paths)
        return encoded._replace(tokens=(encoded.tokens - self.mean) / self.spread)

    def forward(self, batch: Sequence[tuple[TrainingStudy, random.Random]]) -> Tensor:
        device, examples = self.offsets.device, [study.example for study, _ in batch]
        places = torch.stack([_place_masks(example) for example in examples]).to(device)
        resampled = self.resampler(*draw_views(batch, self._standardised, self._lateral_dropout))
        offsets = self.offsets[[self.collections.index(example.source) for example in examples]]
        return (
            masked_bce(self.head(resampled) + offsets, label_matrix(examples).to(device))
            + _AUXILIARY_WEIGHT * self._auxiliary_loss(resampled, examples)
            + _SIDE_WEIGHT * _side_loss(self.head.sides(resampled), examples)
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
    halves = {f: (_IMAGE_HALF[side],) for f, side in example.sides.items() if side in _IMAGE_HALF}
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
