"""Which images of a data set's study feed which branch of the resampler, and its labels as tensors."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor

from suremed.datasets.example import Example, ImageRef
from suremed.domain.observation import CONCEPTS
from suremed.domain.vocabulary import View
from suremed.imaging.tags import normalise_view
from suremed.metrics import clinical
from suremed.training.cache import Features


@dataclass(frozen=True, eq=False)
class TrainingStudy:
    """An example with at least one frontal image."""

    example: Example
    frontals: tuple[Path, ...]
    laterals: tuple[Path, ...]

    @property
    def key(self) -> tuple[str, str]:
        return self.example.source, self.example.id


class Logits(NamedTuple):
    """One study's calibrated logits."""

    whole: Tensor
    """(concepts,)."""
    halves: Tensor
    """(concepts, 2): right, then left."""


StudyLogits = dict[tuple[str, str], Logits]
"""By `TrainingStudy.key`."""


class ViewBatch(NamedTuple):
    """The resampler's arguments: one frontal's tokens for each study, and a lateral's for those marked."""

    frontal: Tensor
    lateral: Tensor | None
    has_lateral: Tensor

    @classmethod
    def read(cls, frontals: Sequence[Path], laterals: Sequence[Path | None], features: Features) -> Self:
        tokens, count = features([*frontals, *filter(None, laterals)]).tokens, len(frontals)
        marked = torch.tensor([path is not None for path in laterals], device=tokens.device)
        return cls(tokens[:count], tokens[count:] if any(laterals) else None, marked)


def to_studies(examples: Sequence[Example], repaired: bool = True) -> list[TrainingStudy]:
    """Without `repaired`, tags are believed: all that is not tagged lateral counts as frontal."""

    def tagged_lateral(image: ImageRef) -> bool:
        return normalise_view(image.tagged) is View.LATERAL

    studies = []
    for example in examples:
        frontals = tuple(i.path for i in example.images if (i.frontal if repaired else not tagged_lateral(i)))
        laterals = tuple(i.path for i in example.images if i.lateral and repaired)
        if frontals:
            studies.append(TrainingStudy(example, frontals, laterals))
    return studies


def draw_views(
    batch: Sequence[tuple[TrainingStudy, random.Random]], features: Features, lateral_dropout: float
) -> ViewBatch:
    """For training: a random image of each view, and sometimes no lateral, so that both cases work."""
    frontals = [
        study.frontals[0] if study.example.boxes else rng.choice(study.frontals) for study, rng in batch
    ]
    laterals = [
        rng.choice(study.laterals) if study.laterals and rng.random() >= lateral_dropout else None
        for study, rng in batch
    ]
    return ViewBatch.read(frontals, laterals, features)


def first_views(studies: Sequence[TrainingStudy], features: Features, laterals: bool = True) -> ViewBatch:
    """For scoring: the first image of each view."""
    sideways = [study.laterals[0] if laterals and study.laterals else None for study in studies]
    return ViewBatch.read([study.frontals[0] for study in studies], sideways, features)


def label_matrix(examples: Sequence[Example]) -> Tensor:
    """(examples, findings): 1, 0, or NaN where unknown."""
    return torch.from_numpy(clinical.label_matrix(example.labels for example in examples)).float()


def concept_matrix(examples: Sequence[Example]) -> Tensor:
    """The same for (examples, concepts)."""
    rows = [[torch.nan if (has := e.has(c)) is None else float(has) for c in CONCEPTS] for e in examples]
    return torch.tensor(rows).view(-1, len(CONCEPTS))
