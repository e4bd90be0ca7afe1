"""Which images of a data set's study feed which branch of the resampler."""

import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from suremed.datasets.example import Example, ImageRef
from suremed.domain.vocabulary import View
from suremed.imaging.tags import normalise_view
from suremed.training.cache import Source
from suremed.vision.estimator import Estimator, Scores
from suremed.vision.resampler import Resampled, Resampler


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


@dataclass(frozen=True)
class ViewBatch:
    """One frontal for each study, followed by a lateral for those marked."""

    paths: list[Path]
    has_lateral: Tensor

    def resample(self, resampler: Resampler, tokens: Tensor) -> Resampled:
        """`tokens` has a row for each of `paths`."""
        count = len(self.has_lateral)
        lateral = tokens[count:] if len(tokens) > count else None
        return resampler(tokens[:count], lateral, self.has_lateral.to(tokens.device))

    def read(self, resampler: Resampler, tokens: Source) -> Resampled:
        return self.resample(resampler, tokens(self.paths).to(resampler.queries.device).float())

    def score(self, estimator: Estimator, tokens: Source) -> Scores:
        read, count = tokens(self.paths).to(estimator.resampler.queries.device).float(), len(self.has_lateral)
        lateral = read[count:, None] if len(read) > count else None
        return estimator.scores(self.resample(estimator.resampler, read), read[:count, None], lateral)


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


def draw_views(batch: Sequence[tuple[TrainingStudy, random.Random]], lateral_dropout: float) -> ViewBatch:
    """For training: a random image of each view, and sometimes no lateral, so that both cases work."""
    frontals = [
        study.frontals[0] if study.example.boxes else rng.choice(study.frontals) for study, rng in batch
    ]
    laterals = [
        rng.choice(study.laterals) if study.laterals and rng.random() >= lateral_dropout else None
        for study, rng in batch
    ]
    return ViewBatch(frontals + [p for p in laterals if p], torch.tensor([p is not None for p in laterals]))


def first_views(studies: Sequence[TrainingStudy], laterals: bool = True) -> ViewBatch:
    """For scoring: the first image of each view."""
    marked = [laterals and bool(study.laterals) for study in studies]
    paths = [study.frontals[0] for study in studies]
    paths += [study.laterals[0] for study, mark in zip(studies, marked, strict=True) if mark]
    return ViewBatch(paths, torch.tensor(marked))


@torch.no_grad()
def score_studies(
    studies: Sequence[TrainingStudy], estimator: Estimator, tokens: Source, laterals: bool = True
) -> Scores:
    """On the CPU."""
    estimator.eval()
    parts = [
        first_views(studies[at : at + 32], laterals).score(estimator, tokens)
        for at in range(0, len(studies), 32)
    ]
    return Scores(*(torch.cat(column).float().cpu() for column in zip(*parts, strict=True)))


def patient_position(example: Example, purpose: str) -> float:
    """A fixed number in [0, 1) for the patient, to draw subsets that never split one."""
    return zlib.crc32(f"{purpose}/{example.source}/{example.patient}".encode()) / 2**32
